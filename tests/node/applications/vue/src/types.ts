export interface TaskProps {
  title: string;
  done?: boolean;
}
