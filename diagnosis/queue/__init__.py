"""Why jobs are idle or held."""
