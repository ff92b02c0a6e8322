"""A fake GitHub over real bare repositories, in the test's own process.

Tests use the fixtures `github` (server.py) and `hub` (project.py, which has the staging calls).
faults.py makes requests fail. To add an endpoint, write a function with `@route` in one of the
`*_routes.py` files: it gives only the fields that matter, and description.py fills in the rest.
"""
