"""The learned tracker: one policy that performs any clip, at a small part of the search's cost."""
