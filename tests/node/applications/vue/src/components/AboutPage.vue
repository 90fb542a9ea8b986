<template><p>About us</p></template>
