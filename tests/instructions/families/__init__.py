"""Each module is one program's worth of recipes."""

import pkgutil

FAMILIES = [module.name for module in pkgutil.iter_modules(__path__)]
