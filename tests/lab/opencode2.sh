# As opencode.sh, with OpenCode 2 first on the PATH. install-tools puts it beside the folder that has OpenCode 1.
# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/opencode.sh" "$@"
PATH=$(dirname "$(command -v opencode)")/../opencode2/bin:$PATH
export PATH
