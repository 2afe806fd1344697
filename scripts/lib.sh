# shellcheck shell=bash
# What the scripts share: getting the programs that are missing. Downloads go
# into .cache, which git ignores.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=$root/.cache

# The Copilot versions that ca is tested with.
newest_copilot=1.0.102
oldest_copilot=1.0.63
# The same for the other programs.
claude_version=2.1.358
codex_version=0.177.3

say() { printf '%s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

have go || die "Go is missing; install it from https://go.dev/dl"

# need PROGRAM APT_PACKAGES DNF_PACKAGES BREW_FORMULA
# shellcheck disable=SC2086 # A list of packages is split on purpose.
need() {
	have "$1" && return
	local sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	if have apt-get; then
		say "$1 is missing; installing $2 with apt-get"
		$sudo apt-get update -qq >&2
		$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $2 >&2
	elif have dnf; then
		say "$1 is missing; installing $3 with dnf"
		$sudo dnf install -y -q $3 >&2
	elif have brew; then
		say "$1 is missing; installing $4 with Homebrew"
		brew install $4 >&2
	fi
	have "$1" || die "$1 is missing; install it with your package manager, and run this again"
}

need_tmux() { need tmux tmux tmux tmux; }
need_node() { need node nodejs nodejs node && need npm npm npm node; }
need_ssh() { need ssh openssh-client openssh-clients openssh && PATH=$PATH:/usr/sbin need sshd openssh-server openssh-server openssh; }

# need_npm FOLDER PACKAGE@VERSION
need_npm() {
	[ -e "$cache/$1/installed" ] && [ "$(cat "$cache/$1/installed")" = "$2" ] && return
	need_node
	say "installing $2 from npm into .cache/$1"
	mkdir -p "$cache/$1"
	npm install --prefix "$cache/$1" --no-audit --no-fund --loglevel=error "$2" >&2
	echo "$2" >"$cache/$1/installed"
}

# need_copilot VERSION sets $copilot. Its first run unpacks it, which parallel
# starts would otherwise all try at once. On a Mac only COPILOT_PKG_CACHE_HOME
# says where.
need_copilot() {
	local dir=$cache/copilot-$1
	need_node
	need_npm "copilot-$1" "@github/copilot@$1"
	copilot=$dir/node_modules/.bin/copilot
	[ -d "$dir/unpacked" ] ||
		HOME=$dir/home XDG_CACHE_HOME=$dir/unpacked COPILOT_PKG_CACHE_HOME=$dir/unpacked/copilot \
			COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false "$copilot" --version >/dev/null
}

# need_linter puts golangci-lint on PATH. conda-forge's build saves compiling it.
need_linter() {
	local version=2.12.2
	local dir=$cache/golangci-lint-$version
	if [ ! -x "$dir/bin/golangci-lint" ] && have micromamba; then
		say "installing golangci-lint $version from conda-forge into .cache"
		micromamba create -q -y -p "$dir" -c conda-forge "golangci-lint=$version" >&2 || true
	fi
	if [ ! -x "$dir/bin/golangci-lint" ]; then
		say "building golangci-lint $version into .cache"
		GOBIN=$dir/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
	PATH=$dir/bin:$PATH
}

# need_test_copilots installs the real Copilots and the SDK for the test bed.
need_test_copilots() {
	export CA_TEST_COPILOTS=${CA_TEST_COPILOTS-$newest_copilot $oldest_copilot}
	local version
	for version in $CA_TEST_COPILOTS; do
		need_copilot "$version"
		need_npm sdk @github/copilot-sdk@1.0.15
	done
}

# need_test_programs installs the real Claude Code and Codex for the test bed.
need_test_programs() {
	export CA_TEST_PROGRAMS=${CA_TEST_PROGRAMS-claude-$claude_version codex-$codex_version}
	local folder package
	for folder in $CA_TEST_PROGRAMS; do
		package=@openai/codex
		[ "${folder%%-*}" = codex ] || package=@anthropic-ai/claude-code
		need_npm "$folder" "$package@${folder#*-}"
		# Where npm skips install scripts, claude is a stub until this has run.
		[ "$package" = @openai/codex ] || (cd "$cache/$folder/node_modules/$package" && node install.cjs)
	done
}

# need_released_ca builds a release of each earlier format from git's history, for
# the tests of compatibility.
need_released_ca() {
	export CA_TEST_RELEASES="da08d1d b1f4636"
	local commit dir
	for commit in $CA_TEST_RELEASES; do
		dir=$cache/ca-$commit
		[ ! -x "$dir/ca" ] || continue
		need git git git git
		git -C "$root" cat-file -e "$commit" || die "the commit $commit is missing; run git fetch --unshallow in a clone"
		say "building the released ca, $commit, into .cache"
		mkdir -p "$dir/source"
		git -C "$root" archive "$commit" | tar -x -C "$dir/source"
		(cd "$dir/source" && CGO_ENABLED=0 go build -buildvcs=false -o ../ca ./cmd/ca)
		rm -rf "$dir/source"
	done
}

build_ca() { (cd "$root" && CGO_ENABLED=0 go build -o bin/ca ./cmd/ca); }
