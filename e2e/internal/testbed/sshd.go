package testbed

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"syscall"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/render"
)

// Far is a bed that another reaches through a real sshd, which listens on loopback and has
// keys and a config of its own.
type Far struct {
	*Bed
	Name string
	// Net is the way there.
	Net *Network
	// SSHConfig is the near side's, and KnownHosts the file that it names.
	SSHConfig, KnownHosts string

	sshd proc.Process
}

// Serve puts the bed behind an sshd. As on a real machine, neither ca nor the programs are on
// the PATH that ssh gives, and the rest of the bed's variables come from its login script.
func (b *Bed) Serve(name string) *Far {
	b.T.Helper()
	dir := b.Root + "/ssh"
	f := &Far{Bed: b, Name: name, Net: newNetwork(b), SSHConfig: dir + "/config", KnownHosts: dir + "/known_hosts"}
	b.Must(os.MkdirAll(b.Home+"/.local/bin", 0o700))
	b.Must(os.Symlink(b.Root+"/bin/ca", b.Home+"/.local/bin/ca"))
	b.Write(b.Home+"/.bash_profile", "PS1='shell$ '\n"+render.Shell(append([]string{"export"}, b.Env...)...)+"\n")
	b.Must(os.MkdirAll(dir, 0o700))
	for _, key := range []string{"host", "user"} {
		b.Expect(b.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/"+key), 0)
	}
	me, err := user.Current()
	b.Must(err)
	b.Write(f.KnownHosts, name+" "+b.Read(dir+"/host.pub"))
	// ssh takes its files from the account's home, whatever HOME says, unless it is told of each.
	b.Write(f.SSHConfig, fmt.Sprintf(`HostName 127.0.0.1
Port %d
User %s
HostKeyAlias %s
IdentityFile %s/user
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile %s
GlobalKnownHostsFile /dev/null
UpdateHostKeys no
KexAlgorithms curve25519-sha256
`, f.Net.port(), me.Username, name, dir, f.KnownHosts))
	b.T.Cleanup(f.Kill)
	f.Start()
	return f
}

// Table is the machine's part of a config.toml, with any more lines.
func (f *Far) Table(lines ...string) string {
	return fmt.Sprintf("[machines.%s]\nssh_args = ['-F', %q]\n%s\n", f.Name, f.SSHConfig, strings.Join(lines, "\n"))
}

// Start starts its sshd.
func (f *Far) Start() {
	f.T.Helper()
	bin, found := files.Executable("sshd", os.Getenv("PATH")+":/usr/sbin:/usr/local/sbin")
	if !found {
		f.T.Fatalf("sshd is missing; scripts/test installs it")
	}
	if os.Getuid() == 0 {
		// Debian's sshd wants this folder, which only its service makes.
		f.Must(os.MkdirAll("/run/sshd", 0o755))
	}
	var env []string
	for _, entry := range f.Env.Only("HOME", "SHELL", "TMUX_TMPDIR", "GORACE", "GOCOVERDIR").With("PATH=/usr/bin:/bin") {
		env = append(env, fmt.Sprintf("%q", entry))
	}
	dir := f.Root + "/ssh"
	// Another process may take a free port before sshd does.
	f.Until("sshd listens", func() bool {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		f.Must(err)
		f.Must(free.Close())
		f.Write(dir+"/sshd_config", fmt.Sprintf(`ListenAddress %s
HostKey %s/host
AuthorizedKeysFile %[2]s/user.pub
AuthenticationMethods publickey
PidFile none
StrictModes no
PermitUserRC no
PrintLastLog no
MaxStartups 100
LogLevel VERBOSE
AcceptEnv NEAR_*
SetEnv %s
`, free.Addr(), dir, strings.Join(env, " ")))
		return f.listen(exec.Command(bin, "-D", "-E", dir+"/log", "-f", dir+"/sshd_config"), free.Addr().String())
	})
}

func (f *Far) listen(cmd *exec.Cmd, address string) bool {
	before := len(f.SSHLog())
	cmd.Env, cmd.SysProcAttr = f.Env.Only("HOME"), &syscall.SysProcAttr{Setsid: true}
	f.Must(cmd.Start())
	f.sshd, _ = proc.Lookup(cmd.Process.Pid)
	go func() { _ = cmd.Wait() }()
	for ; f.sshd.Alive(); time.Sleep(10 * time.Millisecond) {
		if strings.Contains(f.SSHLog()[before:], "Server listening on") {
			f.Net.leadTo(address)
			return true
		}
	}
	return false
}

// SSHLog returns what sshd has logged.
func (f *Far) SSHLog() string { return f.Read(f.Root + "/ssh/log") }

// Signal sends one to sshd and to its process for each connection, but not to what those run.
func (f *Far) Signal(signal syscall.Signal) {
	table, err := proc.Read()
	f.Must(err)
	for _, p := range table.All() {
		isBelow := p.ID == f.sshd.ID
		for _, ancestor := range table.Ancestors(p) {
			isBelow = isBelow || ancestor.ID == f.sshd.ID
		}
		if isBelow && strings.Contains(strings.Join(proc.Argv(p.PID), " "), "sshd") {
			_ = p.Signal(signal)
		}
	}
}

// Kill ends its sshd, and every connection.
func (f *Far) Kill() {
	f.Net.leadTo("")
	f.Signal(syscall.SIGKILL)
	f.Net.Cut()
}
