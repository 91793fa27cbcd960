"""`python -m factstream` is the `factstream` command."""

from factstream.cli.main import main

raise SystemExit(main())
