"""Cases, and the group moments that are all a fit needs to know of them."""
