"""Sends the events that transactions have left for webhooks."""
