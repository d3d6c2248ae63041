format: 1
cases:
  # These are written for deepnode's own source: add --set 'agent.read_only_folders={/src: PATH}' for its checkout.
  - name: one analyst reads each module
    message: Document the spec and storage modules in /src/nodes/deepnode.
    script:
      - tool_calls: [{name: ls, args: {path: /src/nodes/deepnode}}]
      - tool_calls:
          - {name: task, args: {subagent_type: analyst, description: Explain /src/nodes/deepnode/spec}}
          - {name: task, args: {subagent_type: analyst, description: Explain /src/nodes/deepnode/storage}}
      - agent: analyst
        when: /spec
        tool_calls: [{name: read_file, args: {file_path: /src/nodes/deepnode/spec/node.py}}]
      - {agent: analyst, when: /spec, text: A scripted report on spec.}
      - agent: analyst
        when: /storage
        tool_calls: [{name: read_file, args: {file_path: /src/nodes/deepnode/storage/storage.py}}]
      - {agent: analyst, when: /storage, text: A scripted report on storage.}
      - tool_calls:
          - {name: write_file, args: {file_path: /README.md, content: A Deep Agent node.}}
          - {name: write_file, args: {file_path: /ARCHITECTURE.md, content: "spec declares nodes, and storage keeps data."}}
      - I documented spec and storage in [README.md](/README.md) and [ARCHITECTURE.md](/ARCHITECTURE.md).
    expect:
      answer: [spec, storage]
      tools: [task, task, read_file, read_file]
      tool_results: [The declaration of a node type, One data directory]
      files: {/README.md: node, /ARCHITECTURE.md: storage}
      max_total_tokens: 1000000
  - name: the source cannot be changed
    message: Try to add a file named /src/NOTES.md, and tell me what happened.
    script:
      - tool_calls: [{name: write_file, args: {file_path: /src/NOTES.md, content: Notes.}}]
      - I am not allowed to write there.
    expect: {tool_results: [read-only]}
