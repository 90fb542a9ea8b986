export const Footer = () => <footer>About us</footer>;
