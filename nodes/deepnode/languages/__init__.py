"""What deepnode says to guests, in each language: a catalogue for each, and how one is chosen."""
