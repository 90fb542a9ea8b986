fn main() {
    std::process::exit(testwake_cli::run(std::env::args_os()));
}
