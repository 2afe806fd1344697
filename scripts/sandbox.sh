# shellcheck shell=bash
# What scripts/demo and scripts/picture share: a place to run ca on the real
# Copilot CLI, offline and with no account. It has a scratch HOME, a private tmux
# server and a stand-in model, which are all removed when the script ends.

# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# open_sandbox gets what is missing, and sets $scratch and $home.
open_sandbox() {
	need_tmux
	need_copilot "$newest_copilot"
	build_ca
	(cd "$root" && go build -o bin/model ./e2e/cmd/model)

	scratch=$(cd "$(mktemp -d /tmp/ca-demo-XXXXXX)" && pwd -P)
	home=$scratch/home
	mkdir -p "$home/.copilot"
	# Copilot then asks before it runs a command, but not about each new folder.
	printf '{"trustedFolders": ["%s"]}\n' "$home" >"$home/.copilot/config.json"

	env -i "$root/bin/model" >"$scratch/model.env" &
	model=$!
	trap close_sandbox EXIT
	await test -s "$scratch/model.env"
}

close_sandbox() {
	sandbox ca stop --all --force >/dev/null 2>&1 || true
	sandbox tmux kill-server 2>/dev/null || true
	kill "$model" 2>/dev/null || true
	rm -rf "$scratch"
}

# sandbox runs a command with nothing of the user's own set-up.
sandbox() {
	local unpacked=$cache/copilot-$newest_copilot/unpacked
	# shellcheck disable=SC2046 # One word for each variable.
	env -i HOME="$home" TMUX_TMPDIR="$scratch" PATH="$root/bin:$(dirname "$copilot"):$PATH" \
		TERM="${TERM:-xterm}" LANG="${LANG:-C.UTF-8}" SHELL=/bin/sh \
		XDG_CACHE_HOME="$unpacked" COPILOT_PKG_CACHE_HOME="$unpacked/copilot" \
		$(cat "$scratch/model.env") "$@"
}

# await repeats a command until it succeeds, for a minute.
await() {
	local deadline=$((SECONDS + 60))
	until "$@" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$deadline" ] || die "gave up waiting for: $*"
		sleep 0.2
	done
}

# prints TEXT COMMAND... succeeds if the command, run in the sandbox, prints the text.
prints() { [[ $(sandbox "${@:2}") == *"$1"* ]]; }
