"""What an operator needs: API keys, backlogs, statistics, dead letters and captured messages."""
