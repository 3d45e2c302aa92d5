//! A real S3 server on loopback, and clients that record their requests and can be made to fail.
#![allow(dead_code, reason = "the benchmark uses a part")]

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::path::Path;
use object_store::{BackoffConfig, ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use tempfile::TempDir;
use tokio::runtime::Runtime;

const KEY: &str = "tests";
const SECRET: &str = "tests-secret";
const SERVICES: [&str; 4] = ["s3", "master", "volume", "filer"];

/// SeaweedFS with one bucket, `lake`. It stops when dropped.
pub struct Server {
    process: Child,
    /// An HTTP and a gRPC port for each service.
    ports: [u16; 8],
    folder: TempDir,
}

impl Server {
    /// Tests that overlap in time share a server, so each keeps to a prefix of its own.
    pub fn shared() -> Arc<Self> {
        static RUNNING: Mutex<Weak<Server>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap();
        running.upgrade().unwrap_or_else(|| {
            let server = Arc::new(Self::start());
            *running = Arc::downgrade(&server);
            server
        })
    }

    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = serde_json::json!({
            "name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"],
        });
        fs::write(folder.path().join("s3.json"), serde_json::json!({"identities": [user]}).to_string())
            .unwrap();
        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());

        let mut command = Command::new("weed");
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder.path());
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args(["-master.peers=none", "-master.volumeSizeLimitMB=1000", "-volume.max=64"]);
        command.args(["-s3", "-s3.config=s3.json", "-s3.iam=false", "-s3.port.iceberg=0"]);
        command.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]);
        for (service, ports) in SERVICES.iter().zip(ports.chunks(2)) {
            command.args([
                format!("-{service}.port={}", ports[0]),
                format!("-{service}.port.grpc={}", ports[1]),
            ]);
        }
        let log = File::create(folder.path().join("log")).unwrap();
        command.current_dir(folder.path()).stdout(log.try_clone().unwrap()).stderr(log);
        let process = command.spawn().expect("`weed` must be on the PATH: see tests/install_s3_server.sh");
        let server = Self { process, ports, folder };
        // On a thread of its own, since the caller may be in a runtime.
        std::thread::scope(|scope| scope.spawn(|| server.make_bucket()).join()).unwrap();
        server
    }

    fn make_bucket(&self) {
        let (runtime, store, clock) = (Runtime::new().unwrap(), self.client().store, Instant::now());
        // A put of the empty key makes the bucket, though its answer is not one that the client expects.
        while let Err(error) = runtime.block_on(async {
            let _ = store.put(&Path::default(), "".into()).await;
            store.put(&"ready".into(), vec![0; 4096].into()).await
        }) {
            let log = || fs::read_to_string(self.folder.path().join("log")).unwrap();
            assert!(clock.elapsed() < Duration::from_secs(300), "no S3 server: {error}\n{}", log());
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// All that a client needs, so that it never looks elsewhere for an endpoint or for keys.
    pub fn settings(&self) -> [(&'static str, String); 4] {
        [
            ("AWS_ENDPOINT", format!("http://127.0.0.1:{}", self.ports[0])),
            ("AWS_ACCESS_KEY_ID", KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET.into()),
            ("AWS_ALLOW_HTTP", "true".into()),
        ]
    }

    pub fn client(&self) -> Client {
        let wire = Wire::default();
        let backoff = BackoffConfig { init_backoff: Duration::from_millis(1), ..Default::default() };
        let mut builder = AmazonS3Builder::new().with_bucket_name("lake").with_http_connector(wire.clone());
        builder = builder.with_retry(RetryConfig { backoff, max_retries: 4, ..Default::default() });
        for (name, value) in self.settings() {
            builder = builder.with_config(name.to_lowercase().parse().unwrap(), value);
        }
        Client { store: Arc::new(builder.build().unwrap()), wire }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        // It has no option to put these sockets elsewhere.
        for (service, ports) in SERVICES.iter().zip(self.ports.chunks(2)) {
            let _ = fs::remove_file(format!("/tmp/seaweedfs-{service}-grpc-{}.sock", ports[1]));
        }
    }
}

pub struct Client {
    pub store: Arc<dyn ObjectStore>,
    wire: Wire,
}

impl Client {
    /// The requests that the server has answered since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.wire.answered.lock().unwrap())
    }

    /// Decides the fate of each request from now on, given its method and its URL.
    pub fn set_faults(&self, faults: impl FnMut(&str, &str) -> Fault + Send + 'static) {
        *self.wire.faults.lock().unwrap() = Some(Box::new(faults));
    }
}

#[derive(Debug)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub bytes_received: u64,
}

pub enum Fault {
    None,
    /// The request never arrives, and the client hears this status.
    Refuse(u16),
    /// The request takes effect, and the client hears this status.
    LoseAnswer(u16),
    /// The server does not see this header.
    DropHeader(&'static str),
}

type Faults = Box<dyn FnMut(&str, &str) -> Fault + Send>;

#[derive(Clone, Default)]
struct Wire {
    http: Option<HttpClient>,
    answered: Arc<Mutex<Vec<Request>>>,
    faults: Arc<Mutex<Option<Faults>>>,
}

impl std::fmt::Debug for Wire {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Wire")
    }
}

impl HttpConnector for Wire {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Self {
            http: Some(ReqwestConnector::default().connect(options)?),
            ..self.clone()
        }))
    }
}

fn sign_again(request: &mut HttpRequest) {
    request.headers_mut().remove("authorization");
    let credential = AwsCredential { key_id: KEY.into(), secret_key: SECRET.into(), token: None };
    AwsAuthorizer::new(&credential, "s3", "us-east-1").try_authorize(request, None).unwrap();
}

#[async_trait]
impl HttpService for Wire {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (method, url) = (request.method().to_string(), request.uri().to_string());
        let fault = self.faults.lock().unwrap().as_mut().map_or(Fault::None, |faults| faults(&method, &url));
        let failure = |status: u16| {
            let mut response = HttpResponse::new(String::new().into());
            *response.status_mut() = status.try_into().unwrap();
            response
        };
        if let Fault::Refuse(status) = fault {
            return Ok(failure(status));
        }
        if let Fault::DropHeader(name) = fault
            && request.headers_mut().remove(name).is_some()
        {
            sign_again(&mut request);
        }
        let response = self.http.as_ref().unwrap().execute(request).await?;
        let length = response.headers().get("content-length").map(|length| length.to_str().unwrap());
        let bytes_received = length.map_or(0, |length| length.parse().unwrap());
        self.answered.lock().unwrap().push(Request { method, url, bytes_received });
        Ok(if let Fault::LoseAnswer(status) = fault { failure(status) } else { response })
    }
}
