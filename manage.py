#!/usr/bin/env python
"""The same as the `evalsite` command."""

from evalsite.cli import main

if __name__ == "__main__":
    main()
