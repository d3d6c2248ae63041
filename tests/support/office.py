"""Word, Excel and PowerPoint files from pieces of XML, for what no library would write."""

import posixpath
import re
from xml.sax.saxutils import escape

from deepnode.documents.extraction import extracted_text
from tests.support.documents import zipped

SCHEMAS = "http://schemas.openxmlformats.org"
_OFFICE = "application/vnd.openxmlformats-officedocument"
_NAMESPACES = {
    "w": "wordprocessingml/2006/main",
    "a": "drawingml/2006/main",
    "c": "drawingml/2006/chart",
    "p": "presentationml/2006/main",
    "m": "officeDocument/2006/math",
    "r": "officeDocument/2006/relationships",
}
_DECLARED = " ".join(f'xmlns:{prefix}="{SCHEMAS}/{path}"' for prefix, path in _NAMESPACES.items())


def read(content):
    return extracted_text(content, "")


def package(main, content_type, parts, links):
    """`links` has, for a part, the kind and target of each of its links. A link's id is its kind and its place."""
    types = f'<Override PartName="/{main}" ContentType="{_OFFICE}.{content_type}.main+xml"/>'
    types += '<Default Extension="xml" ContentType="application/xml"/>'
    types += '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    files = {"[Content_Types].xml": f'<Types xmlns="{SCHEMAS}/package/2006/content-types">{types}</Types>'}
    for name, xml in parts.items():
        usual = f' xmlns="{SCHEMAS}/spreadsheetml/2006/main"' if name.startswith("xl/") else ""
        files[name] = re.sub(r"^<[\w:]+", rf"\g<0> {_DECLARED}{usual}", xml) if name.endswith(".xml") else xml
    for source, targets in {"": [("officeDocument", main)], **links}.items():
        listed = ""
        for at, (kind, target) in enumerate(targets):
            mode = ' TargetMode="External"' if "://" in target else ""
            listed += (
                f'<Relationship Id="{kind}{at}" Type="{SCHEMAS}/{_NAMESPACES["r"]}/{kind}" Target="{target}"{mode}/>'
            )
        folder, name = posixpath.split(source)
        listing = f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
        files[posixpath.join(folder, "_rels", f"{name}.rels")] = listing
    return zipped(files)


def run(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def paragraph(*runs, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{''.join(runs)}</w:p>"


def field(instruction, result=None, data=""):
    def boundary(kind, inner=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{inner}</w:fldChar></w:r>'

    start = f"{boundary('begin', data)}<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    return start + ("" if result is None else boundary("separate") + run(result)) + boundary("end")


def item(text, list_id=1, depth=0):
    return paragraph(run(text), settings=f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>')


def level(depth, style, pattern, more=""):
    rules = f'<w:start w:val="1"/><w:numFmt w:val="{style}"/>{more}<w:lvlText w:val="{pattern}"/>'
    return f'<w:lvl w:ilvl="{depth}">{rules}</w:lvl>'


def design(number, rules):
    return f'<w:abstractNum w:abstractNumId="{number}">{rules}</w:abstractNum>'


def listed(number, design_number, more=""):
    return f'<w:num w:numId="{number}"><w:abstractNumId w:val="{design_number}"/>{more}</w:num>'


def word_cell(text, settings=""):
    return f"<w:tc><w:tcPr>{settings}</w:tcPr>{paragraph(run(text))}</w:tc>"


def word_table(*rows, columns=0):
    grid = '<w:gridCol w:w="2000"/>' * columns
    return f"<w:tbl><w:tblGrid>{grid}</w:tblGrid>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def document(body, **linked):
    """Each further part is named by the kind of its link."""
    parts = {f"word/{kind}.xml": f"<w:{kind}>{xml}</w:{kind}>" for kind, xml in linked.items()}
    parts["word/document.xml"] = f"<w:document><w:body>{body}</w:body></w:document>"
    links = {"word/document.xml": [(kind, f"{kind}.xml") for kind in linked]}
    return package("word/document.xml", "wordprocessingml.document", parts, links)


def cell(place, value, style=0):
    if isinstance(value, str):
        return f'<c r="{place}" s="{style}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return f'<c r="{place}" s="{style}"><v>{value}</v></c>'


def number_styles(*codes):
    """Style 0 is the usual one, and these follow it."""
    quoted = (escape(code, {'"': "&quot;"}) for code in codes)
    formats = "".join(f'<numFmt numFmtId="{200 + at}" formatCode="{code}"/>' for at, code in enumerate(quoted))
    styles = "".join(f'<xf numFmtId="{200 + at}" applyNumberFormat="1"/>' for at in range(len(codes)))
    return f'<numFmts>{formats}</numFmts><cellXfs><xf numFmtId="0"/>{styles}</cellXfs>'


def workbook(rows, *, before="", after="", styles="", settings="", links=(), parts=None, times_listed=1):
    sheets = '<sheet name="Data" sheetId="1" r:id="worksheet0"/>' * times_listed
    own = {
        "xl/workbook.xml": f"<workbook><sheets>{sheets}</sheets>{settings}</workbook>",
        "xl/sheet.xml": f"<worksheet>{before}<sheetData>{rows}</sheetData>{after}</worksheet>",
        "xl/styles.xml": f"<styleSheet>{styles}</styleSheet>",
    }
    linked = {"xl/workbook.xml": [("worksheet", "sheet.xml"), ("styles", "styles.xml")], "xl/sheet.xml": links}
    return package("xl/workbook.xml", "spreadsheetml.sheet", own | (parts or {}), linked)


def slide_line(text, settings="", bullet="", depth=0):
    return f'<a:p><a:pPr lvl="{depth}">{bullet}</a:pPr><a:r><a:rPr {settings}/><a:t>{text}</a:t></a:r></a:p>'


def shape(*lines, role="", naming="", top=0):
    names = f'<p:nvSpPr><p:cNvPr id="2" name="Box" {naming}/><p:cNvSpPr/><p:nvPr>{role}</p:nvPr></p:nvSpPr>'
    place = f'<p:spPr><a:xfrm><a:off x="0" y="{top}"/><a:ext cx="8000000" cy="6000000"/></a:xfrm></p:spPr>'
    return f"<p:sp>{names}{place}<p:txBody><a:bodyPr/>{''.join(lines)}</p:txBody></p:sp>"


def frame(content, kind="table"):
    data = f'<a:graphicData uri="{SCHEMAS}/drawingml/2006/{kind}">{content}</a:graphicData>'
    return f"<p:graphicFrame><a:graphic>{data}</a:graphic></p:graphicFrame>"


def deck(shapes, *, links=(), parts=None, more_links=None):
    slides = '<p:sldIdLst><p:sldId id="256" r:id="slide0"/></p:sldIdLst><p:sldSz cx="9144000" cy="6858000"/>'
    own = {
        "ppt/presentation.xml": f"<p:presentation>{slides}</p:presentation>",
        "ppt/slide.xml": f"<p:sld><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>",
    }
    linked = {"ppt/presentation.xml": [("slide", "slide.xml")], "ppt/slide.xml": links, **(more_links or {})}
    return package("ppt/presentation.xml", "presentationml.presentation", own | (parts or {}), linked)
