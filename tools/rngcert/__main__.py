import sys

from rngcert.cli import main

sys.exit(main())
