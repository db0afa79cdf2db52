"""Which tests a change can affect: to run them first, or to run only them."""
