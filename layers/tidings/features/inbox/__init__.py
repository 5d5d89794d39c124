"""The in-app inbox, with announcements, subscriptions and the activities that subscribers hear of."""
