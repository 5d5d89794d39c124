"""What an operator needs: API keys and the backlog of each lane."""
