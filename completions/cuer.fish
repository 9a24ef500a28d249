# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_cuer_global_optspecs
    string join \n C= format= h/help V/version
end

function __fish_cuer_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_cuer_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_cuer_using_subcommand
    set -l cmd (__fish_cuer_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c cuer -n "__fish_cuer_needs_command" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_needs_command" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_needs_command" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_needs_command" -s V -l version -d 'Print version'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "init" -d 'Make a workspace here, or trust the one that is here'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "add-account" -d 'Say who does the work: an agent, a command, or a model API'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "plan" -d 'Turn a goal into a graph of tasks'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "resume" -d 'Answer the planner\'s questions, and go on planning'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "run" -d 'Have an agent do the next task, or all of them'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "update-task" -d 'Report on a task, edit it, or drop it'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "usage" -d 'Report what every agent on this machine has spent'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "tail" -d 'Stream each request to a model as it lands'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "scan" -d 'Show each recent session: its turn, its alert, and its process'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "runs" -d 'Show each recent session: its turn, its alert, and its process'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "watch" -d 'Warn about runaway agents and, in enforce mode, stop them'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "ack" -d 'Let a session run on for a while'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "stop" -d 'Stop a session now'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "events" -d 'Stream the watchdog\'s ledger, with this workspace\'s events'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "status" -d 'Show how things stand: accounts, plan, questions, spend, alerts and recent events'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "dashboard" -d 'Watch every agent\'s spend, the plan and the alerts, full screen'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "app" -d 'Open the page for agents, usage, plans and accounts in your browser'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "serve" -d 'Serve the page and its JSON API on this machine, without opening a browser'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "tasks" -d 'List a plan\'s tasks'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "show-plan" -d 'Draw a plan\'s graph, with each task\'s status, spend and latest artifact'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "show-task" -d 'Show a task, with its spend, its attempts and its artifacts'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "task-history" -d 'List what was reported on tasks, newest first'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "show-artifact" -d 'Show one report in full: the one named, or a task\'s latest, or the plan\'s'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "plans" -d 'List the plans, or switch to another'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "add-task" -d 'Add a task to a plan'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "review" -d 'See what a run did, then take it or send it back'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "accounts" -d 'List the accounts, which is used for what, and what each has spent'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "update-account" -d 'Change, disable or remove an account, or give it a new secret'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "config" -d 'Show the settings in force and where each comes from, or change them'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "hook" -d 'Answer an agent that asks before a tool call or a prompt; `install guard` sets this up'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "install" -d 'Set cuer up to be called by an agent, a timer or git'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "doctor" -d 'Check the stores, the configuration, the logs, the keychain, notifications, hooks and the timer'
complete -c cuer -n "__fish_cuer_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c cuer -n "__fish_cuer_using_subcommand init" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand init" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand init" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l provider -d 'The agent or API behind it' -r -f -a "claude-code\t''
codex\t''
opencode\t''
pi\t''
gemini-cli\t''
command\t''
openai\t''
anthropic\t''
gemini\t''
ollama\t''
openai-compatible\t''
self-hosted-router\t''
custom\t''"
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l name -d 'What --account will call it' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l auth -d 'How it signs in [default: what suits the provider]' -r -f -a "api_key\t''
oauth\t'A bearer token'
local_endpoint\t'A server that wants no key'
custom\t'An optional secret, sent in the header that --auth-header names'
login\t'The agent\'s own sign-in, such as a subscription'"
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l model -d 'The model to use; an agent has a default of its own' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l base-url -d 'The address of the provider\'s API' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l command -d 'For the `command` provider: what `sh -c` runs, with the prompt on stdin' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l planning -d 'Whether it may plan [default: allow]' -r -f -a "allow\t''
confirm\t'Ask first; without a terminal, need --yes'
deny\t''"
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l execution -d 'Whether it may work on tasks [default: allow]' -r -f -a "allow\t''
confirm\t'Ask first; without a terminal, need --yes'
deny\t''"
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l daily-usd -d 'The most it may spend in a calendar day, or `off`' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l monthly-usd -d 'The most it may spend in a calendar month, or `off`' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l access -d 'What its agent may do [default: edit]' -r -f -a "edit\t'Edit its worktree and run the check, as narrowly as the agent allows'
shell\t'Also run any command'
full\t'Also leave the agent\'s own sandbox and permissions off'"
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l agent-arg -d 'A further argument for its agent; repeat for more' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l allow-http -d 'Let its key go over plain HTTP to another machine' -r -f -a "true\t''
false\t''"
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l auth-header -d 'With `--auth custom`: the header that carries the secret [default: a bearer token]' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l max-output-tokens -d 'The longest reply to ask for when planning over HTTP' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l secret-env -d 'Copy it from this variable to the keychain; with no keychain, keep only the name' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l secret-command -d 'Run this whenever it is needed, and take the first line' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l secret-store -d 'Where the secret of --secret-env is kept' -r -f -a "keychain\t''
env\t''"
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l global -d 'Make it usable from every workspace'
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l default -d 'Use it when no --account is given'
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -l secret-stdin -d 'Read it from stdin into the keychain'
complete -c cuer -n "__fish_cuer_using_subcommand add-account" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand plan" -s g -l goal -d 'The goal, as one argument' -r
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l goal-file -d 'Read the goal from a file, or from stdin for `-`' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l import -d 'Take the tasks of Task Master\'s tasks.json, or of a Beads export' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l tag -d 'The Task Master tag to import [default: master]' -r
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l planner-response -d 'Take this reply instead of asking a model; `-` for stdin' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l planner -d 'What to call the planner of that reply' -r
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l account -d 'The account to plan with' -r
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l timeout -d 'The time allowed for each reply' -r
complete -c cuer -n "__fish_cuer_using_subcommand plan" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand plan" -l print-prompt -d 'Print what a model would be sent, and stop'
complete -c cuer -n "__fish_cuer_using_subcommand plan" -s y -l yes -d 'Confirm the use of an account that asks for it'
complete -c cuer -n "__fish_cuer_using_subcommand plan" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand resume" -l answer -d 'One answer; repeat for more' -r
complete -c cuer -n "__fish_cuer_using_subcommand resume" -l answers-file -d '{"Q1": "text"} or [{"questionId": "Q1", "answer": "text"}]; `-` for stdin' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand resume" -l planner-response -d 'Take this reply instead of asking a model; `-` for stdin' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand resume" -l planner -d 'What to call the planner of that reply' -r
complete -c cuer -n "__fish_cuer_using_subcommand resume" -l account -d 'The account to plan with' -r
complete -c cuer -n "__fish_cuer_using_subcommand resume" -l timeout -d 'The time allowed for each reply' -r
complete -c cuer -n "__fish_cuer_using_subcommand resume" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand resume" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand resume" -l print-prompt -d 'Print what a model would be sent, and stop'
complete -c cuer -n "__fish_cuer_using_subcommand resume" -s y -l yes -d 'Confirm the use of an account that asks for it'
complete -c cuer -n "__fish_cuer_using_subcommand resume" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand run" -l task -d 'The task, such as T3' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -s j -l jobs -d 'How many agents work at once' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l account -d 'The account that does the work' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l fallback -d 'An account to move to while that one is refused; repeat for more' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l verify -d 'The project\'s check: a task is done only if this passes' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l setup -d 'A command that prepares a worktree before each attempt' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l attempts -d 'How often a task may fail [default: 3]' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l task-tokens -d 'Fresh tokens per task, over all its attempts, or `off` [default: 3M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l task-usd -d 'Dollars per task, or `off` [default: 25]' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l plan-usd -d 'Dollars for the whole plan [default: off]' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l timeout -d 'The agent\'s time per task, or `off` [default: 1h]' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l check-timeout -d 'The time for each setup and each check, or `off` [default: 30m]' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -l desktop-notifications -d 'Whether alerts show on the desktop [default: true]' -r -f -a "true\t''
false\t''"
complete -c cuer -n "__fish_cuer_using_subcommand run" -l notify-command -d 'A command that gets each alert as JSON on stdin' -r
complete -c cuer -n "__fish_cuer_using_subcommand run" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand run" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand run" -l all -d 'Go on until nothing more can be done'
complete -c cuer -n "__fish_cuer_using_subcommand run" -l manual -d 'Only claim the task and write its prompt; report with `update-task`'
complete -c cuer -n "__fish_cuer_using_subcommand run" -l print-prompt -d 'Print that prompt instead of the task'
complete -c cuer -n "__fish_cuer_using_subcommand run" -l in-place -d 'Work in the project\'s own directory, one task at a time, without git'
complete -c cuer -n "__fish_cuer_using_subcommand run" -l dry-run -d 'Show the order, the accounts and the caps, and do nothing'
complete -c cuer -n "__fish_cuer_using_subcommand run" -s y -l yes -d 'Confirm the use of an account that asks for it'
complete -c cuer -n "__fish_cuer_using_subcommand run" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l task -d 'The task, such as T3' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l status -d 'Its new status' -r -f -a "draft\t''
blocked\t''
ready\t''
running\t''
done\t''
failed\t''"
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l reason -d 'Why' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l summary -d 'What was done or found; the tasks after it are told this' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l attempt -d 'Refuse the report unless this is still the latest attempt' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l commit -d 'Report as done the tasks that this commit names in `Cuer-Task:` trailers' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l title -d 'A few words that name the task' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l kind -d 'The type of task' -r -f -a "clarification\t''
analysis\t''
implementation\t''
test\t''
documentation\t''
deployment\t''"
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l goal -d 'What it should achieve' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l input -d 'What it starts from' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l action -d 'What to do' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l output -d 'What it delivers' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l validation -d 'How to tell that it is done, in words' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l verify -d 'Its own check, run besides the project\'s; empty for none' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l priority -d 'Lower runs first [default: its position]' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l depends-on -d 'All the tasks that it waits for; none if no value follows' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l drop -d 'Take it out of the plan; its dependents wait for what it waited for'
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l hold -d 'Keep it blocked, even once its dependencies are done'
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -l release -d 'Lift a hold'
complete -c cuer -n "__fish_cuer_using_subcommand update-task" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l since -d 'From this long ago, or this date [default: 7d]' -r
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l until -d 'Up to this long ago, or through this date' -r
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l by -d 'What to group by; several make a row for each combination' -r -f -a "session\t''
turn\t''
day\t''
week\t''
month\t''
model\t''
agent\t''
project\t''
task\t''
account\t''
total\t''"
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l timezone -d 'For days and dates, such as Europe/Paris [default: the system\'s]' -r
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l agent -d 'Only these agents' -r
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l project -d 'Only this project: a directory, or the end of its path' -r
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l session -d 'Only sessions whose key, or id, begins so' -r
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l fail-over -d 'Exit 5 if the total is over this many dollars, or over a count of fresh tokens such as 3M' -r
complete -c cuer -n "__fish_cuer_using_subcommand usage" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l all -d 'From the very beginning'
complete -c cuer -n "__fish_cuer_using_subcommand usage" -l statusline -d 'Read Claude Code\'s status-line JSON on stdin, and print one line'
complete -c cuer -n "__fish_cuer_using_subcommand usage" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand tail" -l since -d 'Begin with the requests since then' -r
complete -c cuer -n "__fish_cuer_using_subcommand tail" -l interval -d 'How often to look for what file events have missed' -r
complete -c cuer -n "__fish_cuer_using_subcommand tail" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand tail" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand tail" -l once -d 'Print what there is, and stop'
complete -c cuer -n "__fish_cuer_using_subcommand tail" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l state -d 'Only those in this state' -r -f -a "attention\t'Over a line, or not metered'
working\t''
idle\t''"
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l mode -d 'Whether to stop agents that cuer did not start [default: watch]' -r -f -a "watch\t'Warn, but never stop an agent that cuer did not start'
enforce\t'Also stop a session that is over a kill line'"
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l warn-turn-tokens -d 'Warn at this many fresh tokens in one turn [default: 1M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l kill-turn-tokens -d 'Stop a session at this many fresh tokens in one turn [default: 3M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l warn-turn-usd -d 'Warn at this cost of one turn [default: 25]' -r
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l kill-turn-usd -d 'Stop a session at this cost of one turn [default: 75]' -r
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l warn-hourly-usd -d 'Warn at this cost of all sessions in the last hour [default: 30]' -r
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l kill-hourly-usd -d 'Stop every working session at this cost in the last hour [default: off]' -r
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l grace -d 'The time between the notice of a stop and the stop [default: 10s]' -r
complete -c cuer -n "__fish_cuer_using_subcommand scan" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand scan" -l all -d 'Every session, not only the last day\'s'
complete -c cuer -n "__fish_cuer_using_subcommand scan" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l state -d 'Only those in this state' -r -f -a "attention\t'Over a line, or not metered'
working\t''
idle\t''"
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l mode -d 'Whether to stop agents that cuer did not start [default: watch]' -r -f -a "watch\t'Warn, but never stop an agent that cuer did not start'
enforce\t'Also stop a session that is over a kill line'"
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l warn-turn-tokens -d 'Warn at this many fresh tokens in one turn [default: 1M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l kill-turn-tokens -d 'Stop a session at this many fresh tokens in one turn [default: 3M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l warn-turn-usd -d 'Warn at this cost of one turn [default: 25]' -r
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l kill-turn-usd -d 'Stop a session at this cost of one turn [default: 75]' -r
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l warn-hourly-usd -d 'Warn at this cost of all sessions in the last hour [default: 30]' -r
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l kill-hourly-usd -d 'Stop every working session at this cost in the last hour [default: off]' -r
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l grace -d 'The time between the notice of a stop and the stop [default: 10s]' -r
complete -c cuer -n "__fish_cuer_using_subcommand runs" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand runs" -l all -d 'Every session, not only the last day\'s'
complete -c cuer -n "__fish_cuer_using_subcommand runs" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l interval -d 'How often to look for what file events have missed' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l mode -d 'Whether to stop agents that cuer did not start [default: watch]' -r -f -a "watch\t'Warn, but never stop an agent that cuer did not start'
enforce\t'Also stop a session that is over a kill line'"
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l warn-turn-tokens -d 'Warn at this many fresh tokens in one turn [default: 1M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l kill-turn-tokens -d 'Stop a session at this many fresh tokens in one turn [default: 3M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l warn-turn-usd -d 'Warn at this cost of one turn [default: 25]' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l kill-turn-usd -d 'Stop a session at this cost of one turn [default: 75]' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l warn-hourly-usd -d 'Warn at this cost of all sessions in the last hour [default: 30]' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l kill-hourly-usd -d 'Stop every working session at this cost in the last hour [default: off]' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l grace -d 'The time between the notice of a stop and the stop [default: 10s]' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l desktop-notifications -d 'Whether alerts show on the desktop [default: true]' -r -f -a "true\t''
false\t''"
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l notify-command -d 'A command that gets each alert as JSON on stdin' -r
complete -c cuer -n "__fish_cuer_using_subcommand watch" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand watch" -l once -d 'Look once, and print only what is new'
complete -c cuer -n "__fish_cuer_using_subcommand watch" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand ack" -l extend -d 'For how long from now, up to a day; 0 ends an ack' -r
complete -c cuer -n "__fish_cuer_using_subcommand ack" -l reason -d 'Why, for the ledger' -r
complete -c cuer -n "__fish_cuer_using_subcommand ack" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand ack" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand ack" -l all -d 'Every recent session that is over a line'
complete -c cuer -n "__fish_cuer_using_subcommand ack" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand stop" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand stop" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand stop" -l dry-run -d 'Show what would happen'
complete -c cuer -n "__fish_cuer_using_subcommand stop" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand events" -l since -d 'Only those since then' -r
complete -c cuer -n "__fish_cuer_using_subcommand events" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand events" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand events" -s f -l follow -d 'Go on printing new ones'
complete -c cuer -n "__fish_cuer_using_subcommand events" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand status" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand status" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand status" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand dashboard" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand dashboard" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand dashboard" -l once -d 'Print one frame, as happens in a pipe'
complete -c cuer -n "__fish_cuer_using_subcommand dashboard" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand app" -l port -d 'The port; 0 takes any free one [default: 8765, or else any free one]' -r
complete -c cuer -n "__fish_cuer_using_subcommand app" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand app" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand app" -l no-open -d 'Only print the link'
complete -c cuer -n "__fish_cuer_using_subcommand app" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand serve" -l port -d 'The port; 0 takes any free one [default: 8765, or else any free one]' -r
complete -c cuer -n "__fish_cuer_using_subcommand serve" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand serve" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand serve" -l headless -d 'Serve the API alone'
complete -c cuer -n "__fish_cuer_using_subcommand serve" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand tasks" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand tasks" -l status -d 'Only those with one of these statuses' -r -f -a "draft\t''
blocked\t''
ready\t''
running\t''
done\t''
failed\t''"
complete -c cuer -n "__fish_cuer_using_subcommand tasks" -l kind -d 'Only those of one of these kinds' -r -f -a "clarification\t''
analysis\t''
implementation\t''
test\t''
documentation\t''
deployment\t''"
complete -c cuer -n "__fish_cuer_using_subcommand tasks" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand tasks" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand tasks" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand show-plan" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand show-plan" -l graph -d 'Print the graph for another tool' -r -f -a "mermaid\t''
dot\t''"
complete -c cuer -n "__fish_cuer_using_subcommand show-plan" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand show-plan" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand show-plan" -l export -d 'Print it as planner JSON, which `plan --planner-response` imports'
complete -c cuer -n "__fish_cuer_using_subcommand show-plan" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand show-task" -l task -d 'The task, such as T3' -r
complete -c cuer -n "__fish_cuer_using_subcommand show-task" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand show-task" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand show-task" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand show-task" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand task-history" -l task -d 'The task, such as T3' -r
complete -c cuer -n "__fish_cuer_using_subcommand task-history" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand task-history" -l limit -d 'How many to list' -r
complete -c cuer -n "__fish_cuer_using_subcommand task-history" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand task-history" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand task-history" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand show-artifact" -l artifact -d 'The artifact, such as A7' -r
complete -c cuer -n "__fish_cuer_using_subcommand show-artifact" -l task -d 'The task, such as T3' -r
complete -c cuer -n "__fish_cuer_using_subcommand show-artifact" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand show-artifact" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand show-artifact" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand show-artifact" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand plans" -l switch -d 'Make this plan the current one' -r
complete -c cuer -n "__fish_cuer_using_subcommand plans" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand plans" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand plans" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l title -d 'A few words that name the task' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l kind -d 'The type of task' -r -f -a "clarification\t''
analysis\t''
implementation\t''
test\t''
documentation\t''
deployment\t''"
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l goal -d 'What it should achieve' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l input -d 'What it starts from' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l action -d 'What to do' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l output -d 'What it delivers' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l validation -d 'How to tell that it is done, in words' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l verify -d 'Its own check, run besides the project\'s; empty for none' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l priority -d 'Lower runs first [default: its position]' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l depends-on -d 'All the tasks that it waits for; none if no value follows' -r
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l hold -d 'Keep it blocked, even once its dependencies are done'
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -l release -d 'Lift a hold'
complete -c cuer -n "__fish_cuer_using_subcommand add-task" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand review" -l task -d 'The task, such as T3' -r
complete -c cuer -n "__fish_cuer_using_subcommand review" -l plan -d 'The plan\'s id, or its beginning [default: the current plan]' -r
complete -c cuer -n "__fish_cuer_using_subcommand review" -l reject -d 'Revert this task and all that was built on it, and queue them again' -r
complete -c cuer -n "__fish_cuer_using_subcommand review" -l reason -d 'What was wrong with it; the next attempt is told this' -r
complete -c cuer -n "__fish_cuer_using_subcommand review" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand review" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand review" -l accept -d 'Merge the plan\'s branch into the current one, unless that would touch uncommitted work'
complete -c cuer -n "__fish_cuer_using_subcommand review" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand accounts" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand accounts" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand accounts" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l name -d 'The account' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l auth -d 'How it signs in [default: what suits the provider]' -r -f -a "api_key\t''
oauth\t'A bearer token'
local_endpoint\t'A server that wants no key'
custom\t'An optional secret, sent in the header that --auth-header names'
login\t'The agent\'s own sign-in, such as a subscription'"
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l model -d 'The model to use; an agent has a default of its own' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l base-url -d 'The address of the provider\'s API' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l command -d 'For the `command` provider: what `sh -c` runs, with the prompt on stdin' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l planning -d 'Whether it may plan [default: allow]' -r -f -a "allow\t''
confirm\t'Ask first; without a terminal, need --yes'
deny\t''"
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l execution -d 'Whether it may work on tasks [default: allow]' -r -f -a "allow\t''
confirm\t'Ask first; without a terminal, need --yes'
deny\t''"
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l daily-usd -d 'The most it may spend in a calendar day, or `off`' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l monthly-usd -d 'The most it may spend in a calendar month, or `off`' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l access -d 'What its agent may do [default: edit]' -r -f -a "edit\t'Edit its worktree and run the check, as narrowly as the agent allows'
shell\t'Also run any command'
full\t'Also leave the agent\'s own sandbox and permissions off'"
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l agent-arg -d 'A further argument for its agent; repeat for more' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l allow-http -d 'Let its key go over plain HTTP to another machine' -r -f -a "true\t''
false\t''"
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l auth-header -d 'With `--auth custom`: the header that carries the secret [default: a bearer token]' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l max-output-tokens -d 'The longest reply to ask for when planning over HTTP' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l secret-env -d 'Copy it from this variable to the keychain; with no keychain, keep only the name' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l secret-command -d 'Run this whenever it is needed, and take the first line' -r
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l secret-store -d 'Where the secret of --secret-env is kept' -r -f -a "keychain\t''
env\t''"
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l disable -d 'Stop using it, but keep it'
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l enable -d 'Use it again'
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l remove -d 'Forget it and its secret; its spend stays in `usage`'
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l default -d 'Use it when no --account is given'
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -l secret-stdin -d 'Read it from stdin into the keychain'
complete -c cuer -n "__fish_cuer_using_subcommand update-account" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -f -a "set" -d 'Change settings'
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -f -a "unset" -d 'Take settings back to what they would be otherwise'
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -f -a "validate" -d 'Check the configuration files'
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -f -a "observe" -d 'Preset: only warn, at the default lines'
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -f -a "reasonable" -d 'Preset: stop at the default lines, after a minute\'s grace'
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -f -a "aggressive" -d 'Preset: stop at 750k tokens or $15 in a turn, and at $50 in an hour'
complete -c cuer -n "__fish_cuer_using_subcommand config; and not __fish_seen_subcommand_from set unset validate observe reasonable aggressive help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l price -d 'Dollars per million tokens: input, output, and then if they differ cache read, cache write, one-hour cache write' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l root -d 'A further directory of an agent\'s, such as claude=~/.claude-work' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l matcher -d 'A further name of an agent\'s program' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l mode -d 'Whether to stop agents that cuer did not start [default: watch]' -r -f -a "watch\t'Warn, but never stop an agent that cuer did not start'
enforce\t'Also stop a session that is over a kill line'"
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l warn-turn-tokens -d 'Warn at this many fresh tokens in one turn [default: 1M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l kill-turn-tokens -d 'Stop a session at this many fresh tokens in one turn [default: 3M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l warn-turn-usd -d 'Warn at this cost of one turn [default: 25]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l kill-turn-usd -d 'Stop a session at this cost of one turn [default: 75]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l warn-hourly-usd -d 'Warn at this cost of all sessions in the last hour [default: 30]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l kill-hourly-usd -d 'Stop every working session at this cost in the last hour [default: off]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l grace -d 'The time between the notice of a stop and the stop [default: 10s]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l desktop-notifications -d 'Whether alerts show on the desktop [default: true]' -r -f -a "true\t''
false\t''"
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l notify-command -d 'A command that gets each alert as JSON on stdin' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l verify -d 'The project\'s check: a task is done only if this passes' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l setup -d 'A command that prepares a worktree before each attempt' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l attempts -d 'How often a task may fail [default: 3]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l task-tokens -d 'Fresh tokens per task, over all its attempts, or `off` [default: 3M]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l task-usd -d 'Dollars per task, or `off` [default: 25]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l plan-usd -d 'Dollars for the whole plan [default: off]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l timeout -d 'The agent\'s time per task, or `off` [default: 1h]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l check-timeout -d 'The time for each setup and each check, or `off` [default: 30m]' -r
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -l global -d 'In the user\'s configuration, even inside a workspace'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from set" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from unset" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from unset" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from unset" -l global -d 'From the user\'s configuration, even inside a workspace'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from unset" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from validate" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from validate" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from validate" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from observe" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from observe" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from observe" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from reasonable" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from reasonable" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from reasonable" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from aggressive" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from aggressive" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from aggressive" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "set" -d 'Change settings'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "unset" -d 'Take settings back to what they would be otherwise'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "validate" -d 'Check the configuration files'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "observe" -d 'Preset: only warn, at the default lines'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "reasonable" -d 'Preset: stop at the default lines, after a minute\'s grace'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "aggressive" -d 'Preset: stop at 750k tokens or $15 in a turn, and at $50 in an hour'
complete -c cuer -n "__fish_cuer_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c cuer -n "__fish_cuer_using_subcommand hook" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand hook" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand hook" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -l print -d 'Show what would be written, and change nothing'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -l remove -d 'Undo it'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -f -a "guard" -d 'Set up all that stops runaways: the hook of each agent found, and a timer or else cron'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -f -a "hook" -d 'Have an agent ask cuer before each tool call'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -f -a "timer" -d 'Run `watch --once` from systemd or launchd'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -f -a "cron" -d 'Run `watch --once` from cron, every minute'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -f -a "git-hook" -d 'Have a commit with a `Cuer-Task: PLAN/TASK` trailer report that task done'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -f -a "binary" -d 'Copy this binary, its man pages and its shell completions into place'
complete -c cuer -n "__fish_cuer_using_subcommand install; and not __fish_seen_subcommand_from guard hook timer cron git-hook binary help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from guard" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from guard" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from guard" -l print -d 'Show what would be written, and change nothing'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from guard" -l remove -d 'Undo it'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from guard" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from hook" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from hook" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from hook" -l print -d 'Show what would be written, and change nothing'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from hook" -l remove -d 'Undo it'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from hook" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from timer" -l every -d 'How often' -r
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from timer" -l manager -d '[default: this system\'s]' -r -f -a "systemd\t''
launchd\t''"
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from timer" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from timer" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from timer" -l print -d 'Show what would be written, and change nothing'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from timer" -l remove -d 'Undo it'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from timer" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from cron" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from cron" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from cron" -l print -d 'Show what would be written, and change nothing'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from cron" -l remove -d 'Undo it'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from cron" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from git-hook" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from git-hook" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from git-hook" -l print -d 'Show what would be written, and change nothing'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from git-hook" -l remove -d 'Undo it'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from git-hook" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from binary" -l prefix -d '[default: ~/.local]' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from binary" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from binary" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from binary" -l print -d 'Show what would be written, and change nothing'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from binary" -l remove -d 'Undo it'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from binary" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "guard" -d 'Set up all that stops runaways: the hook of each agent found, and a timer or else cron'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "hook" -d 'Have an agent ask cuer before each tool call'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "timer" -d 'Run `watch --once` from systemd or launchd'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "cron" -d 'Run `watch --once` from cron, every minute'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "git-hook" -d 'Have a commit with a `Cuer-Task: PLAN/TASK` trailer report that task done'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "binary" -d 'Copy this binary, its man pages and its shell completions into place'
complete -c cuer -n "__fish_cuer_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c cuer -n "__fish_cuer_using_subcommand doctor" -s C -d 'Run as if started in this directory' -r -F
complete -c cuer -n "__fish_cuer_using_subcommand doctor" -l format -d '[default: table on a terminal, otherwise ndjson]' -r -f -a "ndjson\t''
table\t''
csv\t''
prometheus\t'For `usage` only'"
complete -c cuer -n "__fish_cuer_using_subcommand doctor" -l rebuild -d 'First work out the meter\'s sums and index again, from its stored requests'
complete -c cuer -n "__fish_cuer_using_subcommand doctor" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "init" -d 'Make a workspace here, or trust the one that is here'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "add-account" -d 'Say who does the work: an agent, a command, or a model API'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "plan" -d 'Turn a goal into a graph of tasks'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "resume" -d 'Answer the planner\'s questions, and go on planning'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "run" -d 'Have an agent do the next task, or all of them'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "update-task" -d 'Report on a task, edit it, or drop it'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "usage" -d 'Report what every agent on this machine has spent'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "tail" -d 'Stream each request to a model as it lands'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "scan" -d 'Show each recent session: its turn, its alert, and its process'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "watch" -d 'Warn about runaway agents and, in enforce mode, stop them'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "ack" -d 'Let a session run on for a while'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "stop" -d 'Stop a session now'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "events" -d 'Stream the watchdog\'s ledger, with this workspace\'s events'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "status" -d 'Show how things stand: accounts, plan, questions, spend, alerts and recent events'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "dashboard" -d 'Watch every agent\'s spend, the plan and the alerts, full screen'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "app" -d 'Open the page for agents, usage, plans and accounts in your browser'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "serve" -d 'Serve the page and its JSON API on this machine, without opening a browser'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "tasks" -d 'List a plan\'s tasks'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "show-plan" -d 'Draw a plan\'s graph, with each task\'s status, spend and latest artifact'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "show-task" -d 'Show a task, with its spend, its attempts and its artifacts'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "task-history" -d 'List what was reported on tasks, newest first'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "show-artifact" -d 'Show one report in full: the one named, or a task\'s latest, or the plan\'s'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "plans" -d 'List the plans, or switch to another'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "add-task" -d 'Add a task to a plan'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "review" -d 'See what a run did, then take it or send it back'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "accounts" -d 'List the accounts, which is used for what, and what each has spent'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "update-account" -d 'Change, disable or remove an account, or give it a new secret'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "config" -d 'Show the settings in force and where each comes from, or change them'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "hook" -d 'Answer an agent that asks before a tool call or a prompt; `install guard` sets this up'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "install" -d 'Set cuer up to be called by an agent, a timer or git'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "doctor" -d 'Check the stores, the configuration, the logs, the keychain, notifications, hooks and the timer'
complete -c cuer -n "__fish_cuer_using_subcommand help; and not __fish_seen_subcommand_from init add-account plan resume run update-task usage tail scan watch ack stop events status dashboard app serve tasks show-plan show-task task-history show-artifact plans add-task review accounts update-account config hook install doctor help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "set" -d 'Change settings'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "unset" -d 'Take settings back to what they would be otherwise'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "validate" -d 'Check the configuration files'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "observe" -d 'Preset: only warn, at the default lines'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "reasonable" -d 'Preset: stop at the default lines, after a minute\'s grace'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "aggressive" -d 'Preset: stop at 750k tokens or $15 in a turn, and at $50 in an hour'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from install" -f -a "guard" -d 'Set up all that stops runaways: the hook of each agent found, and a timer or else cron'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from install" -f -a "hook" -d 'Have an agent ask cuer before each tool call'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from install" -f -a "timer" -d 'Run `watch --once` from systemd or launchd'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from install" -f -a "cron" -d 'Run `watch --once` from cron, every minute'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from install" -f -a "git-hook" -d 'Have a commit with a `Cuer-Task: PLAN/TASK` trailer report that task done'
complete -c cuer -n "__fish_cuer_using_subcommand help; and __fish_seen_subcommand_from install" -f -a "binary" -d 'Copy this binary, its man pages and its shell completions into place'
