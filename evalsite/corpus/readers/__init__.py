"""One module per dataset format, each with `recognises(source)` and `read(source)`."""
