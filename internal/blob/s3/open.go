package s3

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/freshetdb/freshet/internal/fault"
)

// Scheme begins the address of a bucket.
const Scheme = "s3://"

// Open reads s3://BUCKET/PREFIX, and the AWS_* variables. It sends no request.
func Open(address string) (*Bucket, error) {
	rest, isS3 := strings.CutPrefix(address, Scheme)
	name, prefix, _ := strings.Cut(rest, "/")
	if strings.Contains(address, "@") && (!isS3 || strings.ContainsAny(name, ":@")) { // it is not quoted, since it may hold a password
		return nil, fault.New(fault.Invalid, "the address of a bucket has no user or key in it").
			WithHint("it looks like s3://BUCKET/PREFIX, and keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if !isS3 || name == "" {
		shown, _, _ := strings.Cut(address, "?")
		return nil, fault.New(fault.Invalid, "%.200q is not the address of a bucket", shown).WithHint("it looks like s3://BUCKET/PREFIX")
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fault.New(fault.Invalid, "AWS_ENDPOINT_URL cannot be read").WithHint("it looks like https://host:port")
	}
	keys, err := findKeys()
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(endpoint.Scheme == "https")
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", MaxRetries: 1, Transport: transport,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
	})
	if err != nil {
		return nil, fault.New(fault.Invalid, "AWS_ENDPOINT_URL cannot be used: %v", err)
	}
	return &Bucket{client: *client, name: name, prefix: strings.Trim(prefix, "/")}, nil
}

// findKeys asks a machine's metadata service only when told to, since elsewhere that is a long wait for a puzzling error.
func findKeys() (*credentials.Credentials, error) {
	keys := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	if found, err := keys.GetWithContext(nil); err == nil && found.AccessKeyID != "" {
		return keys, nil
	}
	role := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") + os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") + os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if role != "" || strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false") {
		return credentials.NewIAM(""), nil
	}
	return nil, fault.New(fault.Invalid, "there are no credentials for S3").
		WithHint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; for an EC2 instance's role, set AWS_EC2_METADATA_DISABLED=false")
}
