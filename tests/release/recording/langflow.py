"""Records a flow as Langflow saves it with the release's component, and the conversation of its first turn."""

import asyncio
import json
import os
import sys
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

from tests.hosts.langflow.flows import RESEARCHER, Flow, quiet_environment
from tests.hosts.langflow.offline import refuse_outside_hosts
from tests.release import snapshots
from tests.release.recording.saving import save
from tests.release.saved_flow import run_flow
from tests.support.provider import Provider


def palette(folder):
    # lfx reads its settings when it is imported.
    os.environ.update(quiet_environment(folder))
    from lfx.interface.components import get_and_cache_all_types_dict
    from lfx.services.deps import get_settings_service

    return json.loads(json.dumps(asyncio.run(get_and_cache_all_types_dict(get_settings_service()))))


sys.addaudithook(refuse_outside_hosts)
folder = Path(mkdtemp())
settings = {"system_prompt": "You were saved.", "conversation_memory": True, "subagents": [RESEARCHER]}
flow = Flow(palette(folder), **settings).add_calculator().document()
with closing(Provider()) as provider:
    provider.script("Noted.")
    assert run_flow(flow, "Remember 6*7.", folder, provider) == "Noted."
save(sys.argv[1], "langflow", snapshots.take(folder / "home") | {"flow": flow})
