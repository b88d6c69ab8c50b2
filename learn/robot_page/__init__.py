"""A page that needs no network, in which a policy drives its robot live."""
