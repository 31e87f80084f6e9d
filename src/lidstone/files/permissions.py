"""Who may use a file that replaces another, or is derived from others."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Linux keeps an ACL as 4 bytes and then 8 for each entry, whose third byte is its rwx bits.
# The last two entries are the mask and the others, which the mode shows as group and others.
_ACL = "system.posix_acl_access"


class Permissions(NamedTuple):
    owner: int
    group: int
    mode: int
    attributes: dict[str, bytes]

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> Permissions:
        status, attributes = Path(path).stat(), {}
        if sys.platform == "linux":
            with suppress(OSError):  # the file system has none
                for name in os.listxattr(path):
                    with suppress(PermissionError):
                        attributes[name] = os.getxattr(path, name)
        return cls(status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode), attributes)

    def give(self, descriptor: int, sources: Iterable[str | os.PathLike[str]]) -> None:
        """Open up a private file this far, less what would let in anyone who was kept out."""
        if sys.platform == "win32":  # where files inherit their folder's permissions
            return
        for owner in (-1, self.owner):  # a member may set the group, and only root the owner
            with suppress(OSError):
                os.fchown(descriptor, owner, self.group)
        group, acl = os.fstat(descriptor).st_gid, self.attributes.get(_ACL, b"")
        mode = self.mode & (0o7700 | self._allows(group, acl))
        for source in sources:
            try:
                readers = Permissions.of(source)._allows(group, acl) & 0o44
            except OSError:  # it has gone, and may have been private
                readers = 0
            mode &= 0o7700 | readers | readers >> 1 | readers >> 2
        with suppress(OSError):  # on failure, the file stays private
            if sys.platform == "linux":
                self._give_attributes(descriptor, mode)
            os.fchmod(descriptor, mode)

    def _allows(self, group: int, acl: bytes) -> int:
        """The group's and others' bits that give no more than this, under that group and ACL."""
        own = self.attributes.get(_ACL, b"")
        if group == self.group and acl[:-16] == own[:-16]:
            return self.mode & 0o77
        everyone = self.mode >> 3 & self.mode & 0o7
        for bits in own[6::8]:
            everyone &= bits
        return everyone * 0o11

    def _give_attributes(self, descriptor: int, mode: int) -> None:
        for name in self.attributes.keys() - {_ACL}:
            with suppress(OSError):  # some are the system's to set
                os.setxattr(descriptor, name, self.attributes[name])
        if acl := bytearray(self.attributes.get(_ACL, b"")):
            acl[-14], acl[-6] = mode >> 3 & 0o7, mode & 0o7  # setting an ACL sets the mode
            os.setxattr(descriptor, _ACL, acl)
        else:
            with suppress(OSError):  # there is one only if the folder has a default
                os.removexattr(descriptor, _ACL)
