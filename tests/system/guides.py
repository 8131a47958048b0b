"""The commands in docs/guides.md."""

import re

from system.image import CHECKOUT

PASSWORD = "correct horse battery staple"
GUIDES = {
    section.partition("\n")[0]: "".join(re.findall("```sh\n(.*?)```", section, re.DOTALL)).splitlines()
    for section in (CHECKOUT / "docs/guides.md").read_text().split("\n## ")[1:]
}
