"""DOCX, XLSX and PPTX. Their XML is only read: no macro, formula or link in them is ever run or followed."""
