"""The only code that knows Salt. Salt imports it on every run, so it loads a service only when called."""
