"""A form field of a DOCX can take its text from a data part, which programs fill in and Word reads on opening."""

import re
from contextlib import suppress

from lxml import etree

from deepnode.documents.office.package import Element, Package, attribute

_PROPERTIES = {
    "{6C3C8BC8-F283-45AE-878A-BAB7291924A1}": "core-properties",
    "{6668398D-A668-4E3E-A5EB-62B293D839F1}": "extended-properties",
}
_PREFIX = re.compile(r"""xmlns:(\w+)=['"]([^'"]+)""")


class Bindings:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._parts = {store: part for store, kind in _PROPERTIES.items() for part in package.linked("", kind)}
        for part in package.linked(package.main, "customXml"):
            with suppress(etree.Error):
                self._parts[attribute(package.linked_xml(part, "customXmlProps"), "itemID").upper()] = part
        self._stores: dict[str, Element] = {}

    def refresh(self, field: Element) -> None:
        """Only one for plain text. The others store a code for what they show."""
        binding, texts = field.find("{*}sdtPr/{*}dataBinding"), field.iterfind("{*}sdtContent//{*}t")
        if binding is not None and field.find("{*}sdtPr/{*}text") is not None and (value := self._value(binding)):
            for at, text in enumerate(texts):
                text.text = "" if at else value

    def _value(self, binding: Element) -> str:
        part = self._parts.get(attribute(binding, "storeItemID").upper())
        if part is None:
            return ""
        prefixes = dict(_PREFIX.findall(attribute(binding, "prefixMappings")))
        try:
            if part not in self._stores:
                self._stores[part] = self._package.xml(part)
            return str(self._stores[part].xpath(f"string({attribute(binding, 'xpath')})", namespaces=prefixes)).strip()
        except etree.Error:  # Word then keeps the saved text too.
            return ""
