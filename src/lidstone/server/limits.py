"""What one client may ask of a server."""

MOST_BYTES = 16 << 20  # in a request's body
MOST_MAIL_BYTES = 64 << 20
SECONDS = 30.0  # to send a whole request
QUICK_BYTES = 32 << 10  # A request this small is answered sooner than a thread would take it up
