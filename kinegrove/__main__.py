"""`python -m kinegrove` is the `kinegrove` command."""

import sys

from kinegrove._cli import main

sys.exit(main())
