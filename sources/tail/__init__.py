"""Following logs and paging through them."""
