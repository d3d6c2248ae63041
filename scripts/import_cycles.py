"""An import-linter contract against cycles between modules, also through TYPE_CHECKING and imports in functions.

import-linter's own `acyclic_siblings` treats each folder as one module. That would also forbid two folders of `agent`
to use each other, even where no module leads back to itself.
"""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, fields, output


class NoCycles(Contract):
    package = fields.StringField()

    def check(self, graph: ImportGraph, verbose: bool, **kwargs: Any) -> ContractCheck:
        # The package's own module is left out. It is the public API, which loads each name on first use.
        modules = graph.find_descendants(str(self.package))
        importers = {module: graph.find_modules_that_directly_import(module) & modules for module in sorted(modules)}
        try:
            TopologicalSorter(importers).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"cycle": error.args[1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check: ContractCheck) -> None:
        output.print_error(" -> ".join(check.metadata["cycle"]))
