// Package objects gives tests and benchmarks a real S3 server, SeaweedFS, on loopback.
package objects

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/freshetdb/freshet/test/program"
)

const (
	// Bucket is the only one.
	Bucket = "freshet"

	keyID, key = "tester", "hunter2hunter2"
	identities = `{"identities":[{"name":"tester","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`
)

// Server is a running SeaweedFS.
type Server struct {
	// Address is HOST:PORT.
	Address string
	Client  *minio.Client

	dir    string
	daemon *program.Daemon
}

// Start returns once the bucket takes objects.
func Start(ctx context.Context) (s *Server, err error) {
	weed, err := program.Find("weed")
	if err != nil {
		return nil, err
	}
	s = &Server{}
	if s.dir, err = os.MkdirTemp("", "freshet-s3"); err != nil {
		return nil, err
	}
	if err := s.start(ctx, weed); err != nil {
		os.RemoveAll(s.dir)
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, weed program.Installation) (err error) {
	config := filepath.Join(s.dir, "keys.json")
	if err := os.WriteFile(config, fmt.Appendf(nil, identities, keyID, key), 0o600); err != nil {
		return err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + s.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024",
		"-volume.max=64", "-volume.minFreeSpace=0", "-s3", "-s3.config=" + config, "-s3.port.iceberg=0",
	}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		port, err := program.FreePort()
		if err != nil {
			return err
		}
		args, s.Address = append(args, "-"+name+"="+port), "127.0.0.1:"+port
	}
	options := &minio.Options{Creds: credentials.NewStaticV4(keyID, key, ""), Region: "us-east-1", MaxRetries: 1}
	if s.Client, err = minio.New(s.Address, options); err != nil {
		return err
	}
	cmd := weed.Command(context.WithoutCancel(ctx), args...)
	cmd.Dir = s.dir
	s.daemon, err = program.Start(cmd, func() bool {
		time.Sleep(100 * time.Millisecond)
		_ = s.Client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{}) // it may exist from the last attempt
		// A new server takes one object at once, and then holds up the next for 15 seconds while it adds volumes.
		for range 3 {
			if _, err := s.Client.PutObject(ctx, Bucket, "ready", strings.NewReader(strings.Repeat(".", 1<<16)), 1<<16, minio.PutObjectOptions{}); err != nil {
				return false
			}
		}
		return true
	})
	return err
}

// Environment has the variables that lead to the server through an address, such as its own.
func Environment(address string) []string {
	return []string{"AWS_ENDPOINT_URL_S3=http://" + address, "AWS_ACCESS_KEY_ID=" + keyID, "AWS_SECRET_ACCESS_KEY=" + key, "AWS_SESSION_TOKEN=", "AWS_REGION=us-east-1"}
}

// List names the objects under a prefix, without it.
func (s *Server) List(ctx context.Context, prefix string) (names []string, err error) {
	for object := range s.Client.ListObjectsIter(ctx, Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, object.Err
		}
		names = append(names, strings.TrimPrefix(object.Key, prefix))
	}
	return names, nil
}

// Close kills the server, which would otherwise take half a minute to stop, and removes its data.
func (s *Server) Close() {
	s.daemon.StopWith(syscall.SIGKILL)
	os.RemoveAll(s.dir)
}
