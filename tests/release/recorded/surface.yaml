commands:
  --version: [switch]
  credentials:
  - add:
    - --base-url: [takes a value]
      --provider: [takes a value]
      --replace: [switch]
      argument 1: [required]
    list: []
    remove:
    - argument 1: [required]
  migrate: []
  pipelit:
  - install:
    - argument 1: []
    status:
    - argument 1: []
    uninstall: []
  prune:
  - --conversations: ['default: 180', takes a value]
    --dry-run: [switch]
    --runs: ['default: 30', takes a value]
  resume:
  - --approve: [switch]
    --json: [switch]
    --out: [takes a value]
    --reason: [takes a value]
    --reject: [switch]
    argument 1: [required]
  run:
  - --chat: [takes a value]
    --file: [takes a value]
    --json: [switch]
    --message: [takes a value]
    --out: [takes a value]
    --user: ['default: local', takes a value]
    -m: [takes a value]
    argument 1: [required]
  runs:
  - --last: ['default: 20', takes a value]
  serve:
  - --host: ['default: 127.0.0.1', takes a value]
    --log-format: ['default: auto', takes a value]
    --no-browser: [switch]
    --no-worker: [switch]
    --port: ['default: 8765', takes a value]
  template:
  - --cases: [switch]
    argument 1: []
  test:
  - --compare: [takes a value]
    --junit: [takes a value]
    --real: [switch]
    --set: [takes a value]
    argument 1: [required]
    argument 2: [required]
  validate:
  - argument 1: [required]
  worker:
  - --concurrency: ['default: 50', takes a value]
    --drain-seconds: ['default: 300', takes a value]
    --log-format: ['default: auto', takes a value]
events:
  AgentEvent:
  - of an agent
  - agent: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    node: [string, always]
  ApprovalRequested:
  - of an agent
  - in Event
  - agent: [string, always]
    approval:
    - object
    - always
    - agent: [string, always]
      args: [object, always]
      id: [string, always]
      node: [string, always]
      tool: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    node: [string, always]
    type: [is approval, string, always]
  Event: []
  FileChanged:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    node: [string, always]
    path: [string, always]
    size: [integer, 'null', always]
    type: [is file, string, always]
  ModelStarted:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    call_id: [string, always]
    lane: [string, 'null', always]
    model: [string, always]
    node: [string, always]
    purpose: [string, always]
    type: [is model_started, string, always]
  NodeEvent:
  - at: [number, always]
    node: [string, always]
  NodeFinished:
  - in Event
  - at: [number, always]
    node: [string, always]
    status: [is completed, is waiting, is stopped, is failed, string, always]
    type: [is node_finished, string, always]
  NodeStarted:
  - in Event
  - at: [number, always]
    node: [string, always]
    type: [is node_started, string, always]
  Notice:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    kind: [is retry, is fallback, is summary, is queued, is warning, is sent_back, string, always]
    lane: [string, 'null', always]
    node: [string, always]
    text: [string, always]
    type: [is notice, string, always]
  Outcome: []
  PlanUpdated:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    node: [string, always]
    todos:
    - of object
    - array
    - always
    - content: [string, always]
      status: [is pending, is in_progress, is completed, string, always]
    type: [is plan, string, always]
  Reflected:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    known: [string, always]
    lane: [string, 'null', always]
    missing: [string, always]
    node: [string, always]
    type: [is reflection, string, always]
  Result:
  - at: [number, always]
    node: [string, always]
    result: [object, always]
    type: [is result, string, always]
  RunStatus:
  - in Event
  - at: [number, always]
    node: [string, always]
    status: [is queued, is running, is waiting, is completed, is stopped, is failed, string, always]
    type: [is run, string, always]
  SkillLoaded:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    name: [string, always]
    node: [string, always]
    type: [is skill, string, always]
  SourcesGraded:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    call_id: [string, always]
    dropped:
    - of object
    - array
    - always
    - &id001
      text: [string]
      title: [string]
      url: [string]
    kept:
    - of object
    - array
    - always
    - *id001
    lane: [string, 'null', always]
    node: [string, always]
    query: [string, always]
    type: [is grading, string, always]
    verdict: [is good, is mixed, is bad, is ungraded, string, always]
  Status: []
  SubagentFinished:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    node: [string, always]
    ok: [boolean, always]
    type: [is subagent_finished, string, always]
  SubagentStarted:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    node: [string, always]
    task: [string, always]
    type: [is subagent_started, string, always]
  Todo: []
  Token:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    node: [string, always]
    text: [string, always]
    type: [is token, string, always]
  TokensDiscarded:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    lane: [string, 'null', always]
    node: [string, always]
    type: [is tokens_discarded, string, always]
  ToolFinished:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    call_id: [string, always]
    lane: [string, 'null', always]
    node: [string, always]
    ok: [boolean, always]
    result: [string, always]
    tool: [string, always]
    type: [is tool_finished, string, always]
  ToolStarted:
  - of an agent
  - in Event
  - agent: [string, always]
    args: [object, always]
    at: [number, always]
    call_id: [string, always]
    lane: [string, 'null', always]
    node: [string, always]
    tool: [string, always]
    type: [is tool_started, string, always]
  Triaged:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    breadth: [integer, always]
    effort: [is DIRECT, is TOOL, is DEEP_RESEARCH, string, always]
    is_default: [boolean, always]
    lane: [string, 'null', always]
    node: [string, always]
    type: [is triage, string, always]
  UsageUpdated:
  - of an agent
  - in Event
  - agent: [string, always]
    at: [number, always]
    call:
    - object
    - always
    - &id002
      cache_read_tokens: [integer, always]
      cache_write_tokens: [integer, always]
      cost_usd: [number, 'null', always]
      input_tokens: [integer, always]
      interrupted_calls: [integer, always]
      llm_calls: [integer, always]
      output_tokens: [integer, always]
      reasoning_tokens: [integer, always]
      total_tokens: [integer, always]
      unpriced_calls: [integer, always]
      unreported_calls: [integer, always]
    call_id: [string, always]
    lane: [string, 'null', always]
    model: [string, always]
    node: [string, always]
    type: [is usage, string, always]
    usage:
    - object
    - always
    - by_agent:
      - of object
      - object
      - always
      - *id002
      by_model:
      - of object
      - object
      - always
      - *id002
      cache_read_tokens: [integer, always]
      cache_write_tokens: [integer, always]
      cost_usd: [number, 'null', always]
      input_tokens: [integer, always]
      interrupted_calls: [integer, always]
      llm_calls: [integer, always]
      output_tokens: [integer, always]
      reasoning_tokens: [integer, always]
      tool_invocations: [integer, always]
      total_tokens: [integer, always]
      unpriced_calls: [integer, always]
      unreported_calls: [integer, always]
nodes:
  ai_model:
  - model
  - base_url: [string, default ""]
    credential: [string, default ""]
    max_tokens: [integer, 'null', default null]
    model: [string, required]
    prices:
    - of object
    - object
    - default {}
    - cache_read: [number, 'null', default null]
      cache_write: [number, 'null', default null]
      input: [number, required]
      output: [number, required]
    provider: [is openai, is anthropic, is google, is ollama, is openrouter, is openai_compatible, string, default "openai"]
    temperature: [number, 'null', default null]
    thinking: [is default, is off, is low, is medium, is high, string, default "default"]
  calculator: [tool]
  datetime: [tool]
  deep_agent:
  - step
  - context_window: [integer, 'null', default null]
    conversation_memory: [boolean, default false]
    enable_execute: [boolean, default false]
    enable_filesystem: [boolean, default false]
    enable_grading: [boolean, default false]
    enable_reflection: [boolean, default false]
    enable_todos: [boolean, default false]
    enable_triage: [boolean, default false]
    fallback_model: [string, default ""]
    filesystem_backend: [is state, is filesystem, is store, string, default "state"]
    filesystem_root_dir: [string, default ""]
    handle llm: [accepts model, at most 1, required]
    handle tool: [accepts tool, at most None]
    initial_files: [of string, object, 'default {}']
    input_template: [string, default ""]
    inputs messages: [MESSAGES, required]
    lead_tools: [of string, array, 'null', default null]
    lookup_tools: [of string, array, 'default ["web_search"]']
    max_cost_usd: [number, 'null', default null]
    max_model_calls: [integer, default 100]
    max_seconds: [number, default 1800]
    memory_files: [of string, array, 'default []']
    output_schema: [object, 'null', default null]
    outputs data: [OBJECT]
    outputs files: [FILES]
    outputs messages: [MESSAGES]
    outputs output: [STRING]
    outputs todos: [ARRAY]
    outputs usage: [OBJECT]
    permissions:
    - of object
    - array
    - default []
    - mode: [is allow, is deny, is ask, string, required]
      operations: [of is read, of is write, of string, array, 'default ["read", "write"]']
      paths: [of string, array, required]
    require_approval: [of string, array, 'default []']
    skills: [of string, array, 'default []']
    subagents:
    - of object
    - array
    - default []
    - description: [string, required]
      model: [string, default ""]
      name: [string, required]
      system_prompt: [string, required]
      tools: [of string, array, 'null', default null]
    system_prompt: [string, default ""]
    system_prompt_fallback: [boolean, default true]
    utility_model: [string, default ""]
  fetch_page:
  - tool
  - allowed_hosts: [of string, array, 'default []']
  http_request:
  - tool
  - allowed_hosts: [of string, array, 'default []']
    credential: [string, default ""]
  mcp_server:
  - tool
  - args: [of string, array, 'default []']
    command: [string, default ""]
    credential: [string, default ""]
    credential_env: [string, default ""]
    env: [of string, object, 'default {}']
    tools: [of string, array, 'default []']
    url: [string, default ""]
  reply:
  - step
  - inputs messages: [MESSAGES, required]
    outputs output: [STRING]
    text: [string, default ""]
  scripted_model:
  - model
  - script:
    - of object
    - of string
    - array
    - required
    - agent: [string, default ""]
      delay_seconds: [number, default 0]
      error: [string, default ""]
      input_tokens: [integer, default 0]
      output_tokens: [integer, default 0]
      purpose: [is step, is triage, is grading, is rewrite, string, default "step"]
      text: [string, default ""]
      tool_calls:
      - of object
      - array
      - default []
      - args: [object, 'default {}']
        name: [string, required]
      when: [string, default ""]
  trigger_chat:
  - trigger
  - outputs output: [STRING]
    outputs payload: [OBJECT]
    outputs text: [STRING]
  trigger_telegram:
  - trigger
  - allow_everyone: [boolean, default false]
    allowed_users: [of string, array, 'default []']
    credential: [string, default ""]
    mode: [is polling, is webhook, string, default "polling"]
    outputs output: [STRING]
    outputs payload: [OBJECT]
    outputs text: [STRING]
    public_url: [string, default ""]
  web_search:
  - tool
  - base_url: [string, default ""]
    credential: [string, default ""]
    engine: [is keyless, is searxng, is tavily, string, default "keyless"]
python:
  BuildContext:
  - ():
    - base_dir: [position 2, by name, required]
      node_id: [position 0, by name, required]
      storage: [position 3, by name, required]
      wired: [position 4, by name]
      workflow_id: [position 1, by name, required]
    base_dir: []
    node_id: []
    storage: []
    wired: []
    workflow_id: []
  ConfigError:
  - extends InputError
  - extends DeepNodeError
  - extends ValueError
  - extends Exception
  - ():
    - problems: [position 0, by name, required]
  Control:
  - ():
    - connections: [position 4, by name]
      decisions: [position 2, by name, default ()]
      keep_request: [position 5, by name, default None]
      listener: [position 0, by name, default None]
      save: [position 3, by name, default None]
      stop: [position 1, by name]
    connections: []
    decisions: []
    emit():
    - sync
    - event: [position 0, by name, required]
    keep_request: []
    listener: []
    save: []
    stop: []
  Conversation:
  - ():
    - state: [position 0, by name, required]
      storage: [by name, default None]
      workflow_id: [by name, default 'default']
    forget(): [sync]
    messages(): [sync]
    waiting(): [sync]
  DEEP_AGENT: [NodeSpec]
  DeepAgentNode:
  - __call__():
    - sync
    - state: [position 0, by name, required]
    ainvoke():
    - async
    - state: [position 0, by name, required]
    aresume():
    - async
    - decisions: [position 1, by name, required]
      state: [position 0, by name, required]
    astop():
    - async
    - state: [position 0, by name, required]
    astream():
    - async
    - decisions: [position 1, by name, default ()]
      state: [position 0, by name, required]
    forget():
    - sync
    - state: [position 0, by name, required]
    invoke():
    - sync
    - state: [position 0, by name, required]
    read_file():
    - sync
    - path: [position 1, by name, required]
      state: [position 0, by name, required]
    resume():
    - sync
    - decisions: [position 1, by name, required]
      state: [position 0, by name, required]
    stop():
    - sync
    - state: [position 0, by name, required]
    stream():
    - sync
    - decisions: [position 1, by name, default ()]
      state: [position 0, by name, required]
  DeepNodeError: [extends Exception]
  Handle:
  - ():
    - accepts: [position 2, by name, required]
      color: [position 3, by name, required]
      label: [position 0, by name, required]
      max_edges: [position 5, by name, default None]
      required: [position 4, by name, default False]
      title: [position 1, by name, required]
    accepts: []
    color: []
    label: []
    max_edges: []
    required: []
    title: []
  Hint:
  - ():
    - advanced: [position 1, by name, default False]
      grants: [position 5, by name, default '']
      group: [position 4, by name, default '']
      labels: [position 3, by name]
      show_when: [position 2, by name]
      widget: [position 0, by name, default None]
    advanced: []
    grants: []
    group: []
    labels: []
    show_when: []
    widget: []
  InputError: [extends DeepNodeError, extends ValueError, extends Exception]
  Look:
  - ():
    - color: [position 0, by name, default '#64748b']
      icon: [position 1, by name, default 'cube']
      width: [position 2, by name, default 200]
    color: []
    icon: []
    width: []
  NodeConfig: [extends BaseModel]
  NodeSpec:
  - ():
    - build: [by name, required]
      check: [by name, default None]
      config: [by name]
      description: [by name, required]
      handles: [by name, default ()]
      has_price: [by name, default None]
      inputs: [by name, default ()]
      kind: [by name, required]
      look: [by name]
      outputs: [by name, default ()]
      title: [by name, required]
      tool_names: [by name, default None]
      type: [by name, required]
      version: [by name, default 1]
    build: []
    check: []
    config: []
    declaration(): [sync]
    description: []
    handles: []
    has_price: []
    inputs: []
    kind: []
    look: []
    outputs: []
    title: []
    tool_names: []
    type: []
    version: []
  Port:
  - ():
    - description: [position 2, by name, required]
      name: [position 0, by name, required]
      required: [position 3, by name, default False]
      type: [position 1, by name, required]
    description: []
    name: []
    required: []
    type: []
  Problem:
  - ():
    - message: [position 0, by name, required]
      node: [position 2, by name, default None]
      setting: [position 1, by name, default None]
    at():
    - sync
    - node: [position 0, by name, required]
    message: []
    node: []
    setting: []
  Storage:
  - ():
    - checkpoints: [by name, default None]
      database_url: [by name, default None]
      home: [position 0, by name, default None]
      redis_url: [by name, default None]
      secret_key: [by name, default None]
    close(): [sync]
  StorageError: [extends DeepNodeError, extends Exception]
  Waiting:
  - ():
    - approvals: [position 4, by name, required]
      execution_id: [position 1, by name, required]
      is_remembered: [position 2, by name, required]
      messages: [position 3, by name, required]
      node_id: [position 0, by name, required]
      usage: [position 5, by name, required]
    approvals: []
    execution_id: []
    is_remembered: []
    messages: []
    node_id: []
    usage: []
  build_deep_agent:
  - sync
  - base_dir: [by name, default '.']
    config: [position 0, by name, default None]
    model: [by name, default None]
    node_id: [by name, default 'deep_agent']
    prices: [by name, default None]
    resolve_model: [by name, default None]
    storage: [by name, default None]
    tools: [by name, default ()]
    workflow_id: [by name, default 'default']
  events: [module]
  render_setting:
  - sync
  - node: [by name, required]
    setting: [by name, required]
    source: [position 0, by name, required]
    state: [position 1, by name, required]
routes:
  DELETE /api/v1/credentials/{}:
  - 204 empty: []
    4XX application/json:
    - object
    - &id003
      detail: [string, always]
      problems:
      - of object
      - array
      - always
      - &id011
        message: [string, always]
        node: [string, 'null', always]
        setting: [string, 'null', always]
  DELETE /api/v1/workflows/{}:
  - 204 empty: []
    4XX application/json:
    - object
    - *id003
  DELETE /api/v1/workflows/{}/conversation:
  - 204 empty: []
    4XX application/json:
    - object
    - *id003
    query chat: [string, 'null']
    query user: [string, default "local"]
  GET /api/v1/credentials:
  - 200 application/json:
    - of object
    - array
    - &id013
      base_url: [string]
      name: [string, always]
      provider: [string, always]
    4XX application/json:
    - object
    - *id003
  GET /api/v1/health:
  - 200 application/json: [of string, object]
  GET /api/v1/node-types:
  - 200 application/json:
    - of object
    - array
    - config: [object, always]
      description: [string, always]
      handles:
      - of object
      - array
      - always
      - accepts: [is trigger, is step, is model, is tool, string, always]
        color: [string, always]
        label: [string, always]
        max_edges: [integer, 'null']
        required: [boolean]
        title: [string, always]
      inputs:
      - of object
      - array
      - always
      - &id004
        description: [string, always]
        name: [string, always]
        required: [boolean]
        type: [is MESSAGES, is STRING, is ARRAY, is OBJECT, is FILES, string, always]
      kind: [is trigger, is step, is model, is tool, string, always]
      look:
      - object
      - always
      - color: [string]
        icon: [string]
        width: [integer]
      outputs:
      - of object
      - array
      - always
      - *id004
      title: [string, always]
      type: [string, always]
      version: [integer, always]
    4XX application/json:
    - object
    - *id003
  GET /api/v1/providers:
  - 200 application/json:
    - of object
    - array
    - environment_key: [string, 'null', always]
      name: [is openai, is anthropic, is google, is ollama, is openrouter, is openai_compatible, string, always]
      needs_key: [boolean, always]
      suggested_model: [string, always]
      title: [string, always]
      url: [string, always]
    4XX application/json:
    - object
    - *id003
  GET /api/v1/runs:
  - 200 application/json:
    - of object
    - array
    - chat: [string, 'null', always]
      created_at: [number, always]
      run_id: [string, always]
      status: [is queued, is running, is waiting, is completed, is stopped, is failed, string, always]
      text: [string, always]
      updated_at: [number, always]
      usage:
      - object
      - always
      - &id007
        by_agent:
        - of object
        - object
        - always
        - &id005
          cache_read_tokens: [integer, always]
          cache_write_tokens: [integer, always]
          cost_usd: [number, 'null', always]
          input_tokens: [integer, always]
          interrupted_calls: [integer, always]
          llm_calls: [integer, always]
          output_tokens: [integer, always]
          reasoning_tokens: [integer, always]
          total_tokens: [integer, always]
          unpriced_calls: [integer, always]
          unreported_calls: [integer, always]
        by_model:
        - of object
        - object
        - always
        - *id005
        cache_read_tokens: [integer, always]
        cache_write_tokens: [integer, always]
        cost_usd: [number, 'null', always]
        input_tokens: [integer, always]
        interrupted_calls: [integer, always]
        llm_calls: [integer, always]
        output_tokens: [integer, always]
        reasoning_tokens: [integer, always]
        tool_invocations: [integer, always]
        total_tokens: [integer, always]
        unpriced_calls: [integer, always]
        unreported_calls: [integer, always]
      user: [string, always]
      workflow_id: [string, always]
    4XX application/json:
    - object
    - *id003
    query before: [string, 'null']
    query limit: [integer, default 50]
    query workflow: [string, 'null']
  GET /api/v1/runs/{}:
  - 200 application/json:
    - object
    - &id010
      approvals:
      - of object
      - array
      - always
      - agent: [string, always]
        args: [object, always]
        id: [string, always]
        node: [string, always]
        tool: [string, always]
      attachments:
      - of object
      - array
      - always
      - &id006
        path: [string, always]
        size: [integer, always]
      chat: [string, 'null', always]
      created_at: [number, always]
      error: [string, 'null', always]
      nodes:
      - of object
      - object
      - always
      - data: [always]
        files:
        - of object
        - array
        - always
        - *id006
        messages:
        - of object
        - array
        - always
        - &id008
          content: [string, always]
          is_error: [boolean, always]
          name: [string, 'null', always]
          role: [is system, is user, is assistant, is tool, string, always]
          tool_call_id: [string, 'null', always]
          tool_calls:
          - of object
          - array
          - always
          - args: [object, always]
            id: [string, always]
            name: [string, always]
        output: [string, always]
        status: [is completed, is waiting, is stopped, is failed, string, always]
        thread_id: [string, 'null', always]
        todos:
        - of object
        - array
        - always
        - content: [string, always]
          status: [is pending, is in_progress, is completed, string, always]
        usage:
        - object
        - always
        - *id007
        warnings: [of string, array, always]
      output: [string, always]
      run_id: [string, always]
      status: [is queued, is running, is waiting, is completed, is stopped, is failed, string, always]
      text: [string, always]
      updated_at: [number, always]
      usage:
      - object
      - always
      - *id007
      user: [string, always]
      workflow_id: [string, always]
    4XX application/json:
    - object
    - *id003
    query wait: [boolean, default false]
  GET /api/v1/runs/{}/events:
  - 200 text/event-stream: []
    4XX text/event-stream:
    - object
    - *id003
    header last-event-id: [string, default ""]
  GET /api/v1/runs/{}/files:
  - 200 application/octet-stream: [string]
    4XX application/json:
    - object
    - *id003
    query node: [string, default ""]
    query path: [string, required]
  GET /api/v1/runs/{}/requests/{}:
  - 200 application/json:
    - object
    - messages:
      - of object
      - array
      - always
      - *id008
      tools: [array, always]
    4XX application/json:
    - object
    - *id003
  GET /api/v1/templates:
  - 200 application/json:
    - of object
    - array
    - &id009
      active: [boolean]
      description: [string]
      edges:
      - of object
      - array
      - label: [string]
        source: [string, always]
        target: [string, always]
      format: [integer, always]
      id: [string, always]
      name: [string]
      nodes:
      - of object
      - array
      - always
      - config: [object]
        id: [string, always]
        label: [string]
        position:
        - object
        - 'null'
        - x: [number, always]
          y: [number, always]
        type: [string, always]
        version: [integer]
    4XX application/json:
    - object
    - *id003
  GET /api/v1/workflows:
  - 200 application/json:
    - of object
    - array
    - active: [boolean, always]
      description: [string, always]
      id: [string, always]
      name: [string, always]
      node_types: [of string, array, always]
      updated_at: [number, always]
    4XX application/json:
    - object
    - *id003
  GET /api/v1/workflows/{}:
  - 200 application/json:
    - object
    - *id009
    4XX application/json:
    - object
    - *id003
  GET /api/v1/workflows/{}/conversation:
  - 200 application/json:
    - of object
    - array
    - *id010
    4XX application/json:
    - object
    - *id003
    query before: [string, 'null']
    query chat: [string, 'null']
    query limit: [integer, default 20]
    query user: [string, default "local"]
  GET /api/v1/workflows/{}/conversation/memory:
  - 200 application/json:
    - of object
    - array
    - messages:
      - of object
      - array
      - always
      - *id008
      thread_id: [string, always]
    4XX application/json:
    - object
    - *id003
    query chat: [string, 'null']
    query user: [string, default "local"]
  GET /api/v1/workflows/{}/conversations:
  - 200 application/json:
    - of object
    - array
    - chat: [string, 'null', always]
      title: [string, always]
      turns: [integer, always]
      updated_at: [number, always]
      user: [string, always]
    4XX application/json:
    - object
    - *id003
    query limit: [integer, default 100]
  POST /api/v1/connection-tests:
  - 200 application/json: [of string, array]
    4XX application/json:
    - object
    - *id003
    body application/json:
    - object
    - required
    - base_url: [string, default ""]
      credential: [string, default ""]
      provider: [is openai, is anthropic, is google, is ollama, is openrouter, is openai_compatible, string, required]
      secret: [string, 'null']
  POST /api/v1/runs/{}/decisions:
  - 200 application/json:
    - object
    - *id010
    4XX application/json:
    - object
    - *id003
    body application/json:
    - object
    - required
    - approval_id: [string, required]
      args: [object, 'null']
      decision: [is approve, is edit, is reject, string, required]
      reason: [string, default ""]
    query wait: [boolean, default false]
  POST /api/v1/runs/{}/stop:
  - 200 application/json:
    - object
    - *id010
    4XX application/json:
    - object
    - *id003
  POST /api/v1/uploads:
  - 201 application/json:
    - object
    - id: [string, always]
      name: [string, always]
      size: [integer, always]
    4XX application/json:
    - object
    - *id003
    body application/octet-stream: [string, required]
    query name: [string, required]
  POST /api/v1/workflow-checks:
  - 200 application/json:
    - object
    - problems:
      - of object
      - array
      - always
      - *id011
      tools: [of of string, of array, object, always]
    4XX application/json:
    - object
    - *id003
    body application/json:
    - object
    - required
    - &id012
      active: [boolean, default false]
      description: [string, default ""]
      edges:
      - of object
      - array
      - default []
      - label: [string, default ""]
        source: [string, required]
        target: [string, required]
      format: [integer, required]
      id: [string, required]
      name: [string, default ""]
      nodes:
      - of object
      - array
      - required
      - config: [object, 'default {}']
        id: [string, required]
        label: [string, default ""]
        position:
        - object
        - 'null'
        - x: [number, required]
          y: [number, required]
        type: [string, required]
        version: [integer, default 1]
  POST /api/v1/workflow-imports:
  - 200 application/json:
    - object
    - *id009
    4XX application/json:
    - object
    - *id003
    body application/json:
    - object
    - required
    - *id012
  POST /api/v1/workflows/{}/runs:
  - 200 application/json:
    - object
    - *id010
    202 application/json:
    - object
    - *id010
    4XX application/json:
    - object
    - *id003
    body application/json:
    - object
    - required
    - chat: [string, integer, 'null']
      files: [of string, array, 'default []']
      text: [string, default ""]
      user: [string, integer, 'null']
    header idempotency-key: [string, 'null']
    query wait: [boolean, default false]
  PUT /api/v1/credentials/{}:
  - 200 application/json:
    - object
    - *id013
    4XX application/json:
    - object
    - *id003
    body application/json:
    - object
    - required
    - base_url: [string, default ""]
      provider: [string, required]
      replace: [boolean, default false]
      secret: [string, required]
  PUT /api/v1/workflows/{}:
  - 200 application/json:
    - object
    - id: [string, always]
      revision: [string, always]
    4XX application/json:
    - object
    - *id003
    body application/json:
    - object
    - required
    - *id012
    header if-match: [string, 'null']
    header if-none-match: [string, 'null']
