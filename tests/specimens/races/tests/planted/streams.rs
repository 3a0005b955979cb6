//! Pipes, sockets and ports.

mod gone {
    use std::io::{self, Read, Write};
    use std::os::unix::net::UnixStream;
    use std::time::Duration;

    /// The peer takes one command, and lingers a little before it hangs up.
    fn say_goodbye() -> io::Result<()> {
        let (mut client, mut server) = UnixStream::pair()?;
        std::thread::scope(|scope| {
            scope.spawn(move || {
                server.read_exact(&mut [0]).unwrap();
                std::thread::sleep(Duration::from_millis(100));
            });
            client.write_all(b"q")?;
            client.write_all(b"bye")
        })
    }

    #[test]
    fn racy() {
        say_goodbye().unwrap();
    }

    #[test]
    fn sound() {
        assert!(say_goodbye().err().is_none_or(|error| error.kind() == io::ErrorKind::BrokenPipe));
    }
}

mod split {
    use std::io::{PipeReader, Read, Write};

    fn frame(receive: impl FnOnce(PipeReader) -> Vec<u8>) {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let (starting, started) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            starting.send(()).unwrap();
            writer.write_all(b"5:").and_then(|()| writer.write_all(b"hello"))
        });
        started.recv().unwrap();
        crate::nap(80);
        assert_eq!(receive(reader), b"5:hello");
    }

    #[test]
    fn racy() {
        frame(|mut reader| {
            let mut buffer = vec![0; 64];
            let length = reader.read(&mut buffer).unwrap();
            buffer[..length].into()
        });
    }

    #[test]
    fn sound() {
        frame(|reader| std::io::BufReader::new(reader).bytes().flatten().collect());
    }
}

mod port {
    use std::net::{TcpListener, TcpStream};

    fn serve(listener: TcpListener) {
        TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    }

    #[test]
    fn racy() {
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        serve(TcpListener::bind(("127.0.0.1", free)).unwrap());
    }

    #[test]
    fn sound() {
        serve(TcpListener::bind("127.0.0.1:0").unwrap());
    }
}
