// SPDX-License-Identifier: GPL-2.0
//! Incidents in Rust, whose mutex records no owner. It is used as stage.c is.
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{mpsc, Mutex};
use std::thread::{sleep, Builder};
use std::time::{Duration, Instant};

#[export_name = "beats"]
static BEATS: AtomicU32 = AtomicU32::new(0);
#[export_name = "latency_us"]
static LATENCY_US: AtomicU32 = AtomicU32::new(0);
static ORDERS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn start(name: &str, run: impl FnOnce() + Send + 'static) {
    Builder::new().name(name.into()).spawn(run).unwrap();
}

fn export_orders() {
    let orders = ORDERS.lock().unwrap();
    let releases = std::env::args().any(|arg| arg == "released_mutex");

    sleep(Duration::from_millis(if releases { 400 } else { 1_000_000 }));
    println!("{}", orders.len());
}

fn take_order() {
    ORDERS.lock().unwrap().push(BEATS.fetch_add(1, Ordering::SeqCst));
}

fn main() {
    let (_sender, receiver) = mpsc::channel::<u32>();

    start("worker", move || assert!(receiver.recv().is_ok()));
    start("victim", || loop {
        let began = Instant::now();

        take_order();
        LATENCY_US.store(began.elapsed().as_micros() as u32, Ordering::SeqCst);
        sleep(Duration::from_millis(10));
    });
    std::fs::write("started", "").unwrap();
    std::io::stdin().read_line(&mut String::new()).unwrap();
    sleep(Duration::from_millis(200));
    start("culprit", export_orders);
    sleep(Duration::from_secs(1000));
}
