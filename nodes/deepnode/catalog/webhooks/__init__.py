"""What the Webhook node knows of its senders, and of the bodies that they post."""
