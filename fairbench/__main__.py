import sys

from fairbench.cli.main import main

sys.exit(main())
