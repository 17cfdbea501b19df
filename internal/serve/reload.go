package serve

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"time"

	"upgrade-auditor/internal/config"
)

// pollInterval is how often the file is read. Reading it, unlike inotify, sees through the
// links that the kubelet swaps when it updates a mounted ConfigMap.
const pollInterval = time.Second

// followConfig reloads on a signal and when the file changes, until ctx ends.
func (s *server) followConfig(ctx context.Context) {
	var poll <-chan time.Time
	if s.Loader.Path != "" {
		poll = time.Tick(pollInterval)
	}
	applied, seen := s.Settings.Content, s.Settings.Content
	for readable := true; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.Reload:
			settings, err := s.Loader.Load()
			if applied = nil; err == nil { // After an error, going back to the old content must count as a change.
				applied, seen = settings.Content, settings.Content
			}
			s.reload(ctx, settings, err, true)
		case <-poll:
			content, err := config.ReadFile(s.Loader.Path)
			switch {
			case err != nil && readable:
				s.reload(ctx, nil, err, false)
			case err != nil:
			// A file counts once it is the same twice: an editor may have written only a part of it so far.
			case !readable || !bytes.Equal(content, applied) && bytes.Equal(content, seen):
				applied = content
				settings, err := s.Loader.Parse(content)
				s.reload(ctx, settings, err, false)
			}
			seen, readable = content, err == nil
		}
	}
}

func (s *server) reload(ctx context.Context, settings *config.Settings, err error, signalled bool) {
	if err == nil {
		err = s.apply(ctx, settings, signalled)
	}
	s.rejected.Store(err != nil)
	if err != nil {
		s.Env.Log.Error("keeping the last good configuration", "error", err)
		return
	}
	s.Settings = settings
	s.Env.Log.Info("reloaded the configuration")
}

func (s *server) apply(ctx context.Context, settings *config.Settings, signalled bool) error {
	before, after := s.Settings.Config, settings.Config
	if before.Listen != after.Listen || before.UIListen != after.UIListen || before.WebConfigFile != after.WebConfigFile || before.LogFormat != after.LogFormat {
		return errors.New("a change to listen, uiListen, webConfigFile or logFormat needs a restart")
	}
	// New waivers and a new log level need no new watches, so they keep the findings on changes.
	before.Waivers, before.LogLevel = after.Waivers, after.LogLevel
	reread := signalled && len(after.Files) > 0 && !readsStdin(settings)
	switch {
	case reflect.DeepEqual(before, after) && !reread:
		s.auditors.setWaivers(settings.Options.Waivers)
	case readsStdin(settings):
		return errors.New("standard input cannot be read again, so only waivers can change")
	default:
		next, err := prepare(settings, s.Env)
		if err != nil {
			return err
		}
		s.start(ctx, next)
	}
	s.Level.Set(settings.Level)
	return nil
}
