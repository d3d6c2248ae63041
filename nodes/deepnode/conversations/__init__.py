"""What a person is told of a run, and what they may do to it, by who they are. Every way in goes through here."""
