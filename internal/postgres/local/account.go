package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// account is who PostgreSQL's programs run as. They refuse to run as root.
type account struct {
	other *syscall.Credential // nil unless Busbar is root
}

// accountFor chooses the account for the cluster at path. For root it is the
// cluster's owner, else postgres, else nobody.
func accountFor(path string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	if info, err := os.Stat(path); err == nil && ownerOf(info).Uid != 0 {
		return account{ownerOf(info)}, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.Atoi(found.Uid)
			gid, gidErr := strconv.Atoi(found.Gid)
			//nolint:gosec // Wrapping is right: nobody is -2 on macOS.
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
		}
	}
	return account{}, errors.New("it cannot run as root, and there is no user named postgres or nobody: add one, or run Busbar as an ordinary user")
}

func ownerOf(info fs.FileInfo) *syscall.Credential {
	stat := info.Sys().(*syscall.Stat_t)
	return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
}

// dataFolderMode is 0700, except where the account has to walk through the folder: see commandIn.
func dataFolderMode() fs.FileMode {
	if os.Geteuid() == 0 && runtime.GOOS != "linux" {
		return 0o711
	}
	return 0o700
}

// adopt hands the tree at dir to the account if root owns it, as it does a new folder or a restored copy.
func (a account) adopt(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || a.other == nil || ownerOf(info).Uid != 0 {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var names []string
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Backward(names) { // dir itself last, so that an interrupted run is repeated
		if err := root.Lchown(name, int(a.other.Uid), int(a.other.Gid)); err != nil {
			return fmt.Errorf("hand %s to user %d: %w", dir, a.other.Uid, err)
		}
	}
	return nil
}

// command prepares a program in a session of its own, out of reach of the
// terminal's Ctrl-C, and without Busbar's secrets or the user's PG* variables.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return !strings.HasPrefix(v, "PATH=") && !strings.HasPrefix(v, "LD_LIBRARY_PATH=")
	}), "LC_ALL=C")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: a.other}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// commandIn prepares a program that works on the cluster open as dir, and
// inherits dir with any lock on it. On Linux, another account reaches the
// cluster through that descriptor, so it needs no right to the folders above.
func (a account) commandIn(ctx context.Context, dir *os.File, program string, args ...string) *exec.Cmd {
	path := dir.Name()
	if a.other != nil && runtime.GOOS == "linux" {
		path = "/proc/self/fd/3"
	}
	cmd := a.command(ctx, program, slices.Concat(args, []string{"-D", path})...)
	cmd.ExtraFiles = []*os.File{dir}
	return cmd
}
