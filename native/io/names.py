"""The names of what is written into MJCF for Surefoot's own use."""

PREFIX = "surefoot/"
ANCHOR = f"{PREFIX}anchor/"  # a site at one end of a connect
FIELD = f"{PREFIX}hfield/"  # a text with a height field's pos and size, before `spanning`
UNREADABLE = f"{PREFIX}sensor/"  # a text with the kind of a sensor that cannot be read, and the reason
