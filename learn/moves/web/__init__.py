"""The moves in a browser: the page that trains them, and the player that a web game embeds."""
