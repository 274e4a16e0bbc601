# The viewer's server.
