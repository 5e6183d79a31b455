"""Where the settings are that only an administrator can change."""

import os
import sys

# On Windows, /etc would be C:\etc, which any user can create. Settings can name programs to run.
FOLDER = os.environ["PROGRAMFILES"] if sys.platform == "win32" else "/etc"
