"""The process in which a user's program runs, so that its crash or hang can be reported. See records.py."""

import json
import sys

from ascsim.device.options import Options
from ascsim.platform.chip import select
from ascsim.runner import hosting

if __name__ == "__main__":
    _descriptor, _soc, _options, _module, *_arguments = sys.argv[1:]
    hosting.run_main(int(_descriptor), select(_soc), Options(*json.loads(_options)), _module, _arguments)
