format: 1
id: data_analyst
name: Data analyst
description: Analyses the spreadsheets that you attach with pandas, and returns charts, spreadsheets, and Word or PDF reports. It needs Linux with bubblewrap.
nodes:
  - id: chat
    type: trigger_chat
  - id: model
    type: ai_model
    config: {provider: openai, model: gpt-6-luna}
  - id: agent
    type: deep_agent
    config:
      system_prompt: >
        You analyse the user's data. Today is {{ today }}.

        First look at each file with read_file: a sheet may have title rows and totals, and a CSV may use
        semicolons, decimal commas or another encoding than UTF-8. Then calculate with pandas, never in your head.

        Save a chart as a PNG and show it, as in ![Sales by month](/sales.png). Save a table as an XLSX and link to
        it, as in [margins.xlsx](/margins.xlsx). Say which rows you left out, and why.

        Write workbooks with xlsxwriter, and store each formula's result with it, or the total opens blank:
        write_formula("B9", "=SUM(B2:B8)", None, total). For a report in Word, use python-docx. For a PDF, use reportlab
        with the font matplotlib.font_manager.findfont("DejaVu Sans"), since its own lack most alphabets.
      system_prompt_fallback: false
      conversation_memory: true
      enable_filesystem: true
      filesystem_backend: conversation
      enable_execute: true
      shell_packages: [pandas, matplotlib, openpyxl, xlsxwriter, python-docx, reportlab]
      max_total_tokens: 1000000
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
