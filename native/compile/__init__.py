"""From a rig to the tables that the C++ solver reads."""
