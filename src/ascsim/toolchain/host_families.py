"""Every room that offers C functions to programs. Importing one registers them."""

from ascsim.device import acl
from ascsim.hostqueue import acltdt
from ascsim.library import entry
from ascsim.toolchain import rtc

FAMILIES = (acl, acltdt, entry, rtc)
